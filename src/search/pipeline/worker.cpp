#include "src/search/pipeline/worker.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/noise.h"
#include "src/search/block/condition.h"
#include "src/search/block/passing_tones.h"
#include "src/search/block/seams.h"
#include "src/search/block/sky.h"
#include "src/search/block/track_gauge.h"
#include "src/search/pipeline/stage_timer.h"

namespace multibeam::search {
namespace {

constexpr std::size_t most_rows_in_report = 8192;

// The same for a block however the run is split, and whatever other inputs it has.
std::uint64_t seed_of(const Block& block, int purpose) {
  return kernels::derive_seed(purpose, block.window_index, block.beam, block.channel,
                              block.subband);
}

// At the ends of a stretch the channeliser sees every strong line start or stop, which is a click
// in all subbands.
void mute_clicks(std::span<kernels::Complex> samples) {
  constexpr std::size_t reach = 16;
  constexpr float loudest_noise = 12;
  for (const auto end : {samples.first(reach), samples.last(reach)}) {
    std::ranges::replace_if(
        end, [](kernels::Complex sample) { return std::norm(sample) > loudest_noise; }, 0);
  }
}

}  // namespace

Worker::Worker(Lanes& lanes, Desk& desk, bool on_gpu, std::stop_token stop)
    : lanes_{lanes}, desk_{desk}, on_gpu_{on_gpu}, stop_{std::move(stop)} {}

void Worker::prepare(const Recipe& recipe, const Lanes::PlanPointer& plan) {
  if (plan == plan_) return;
  remover_.reset();
  merger_.reset();
  plan_ = plan;
  samples_.hold(recipe.shape.samples * recipe.shape.polarizations, on_gpu_);
  remover_.emplace(recipe.settings, *plan);
  if (recipe.settings.merge) merger_.emplace(*plan);
}

void Worker::search(LoadedBlock loaded) {
  block_ = loaded.block;
  prepare(block_.recipe(), loaded.plan);
  holes_ = holes_in_block(block_, *loaded.flaws);
  report_ = {.head = {.block = block_.id}};
  bool usable = false;
  time_stage(profile_, "condition", std::ssize(samples_.samples()),
             [&] { usable = condition_block(loaded.samples->samples()); });
  loaded.samples.reset();
  if (usable) search_block();

  report_.omissions = omissions_in_block(block_, *loaded.flaws);
  report_.head.last = true;
  report_.head.empty = !usable;
  report_.head.damaged = !loaded.flaws->damage.empty();
  weight_in_progress_ = 0;
  desk_.hand_in(encode(report_), stop_);
}

bool Worker::condition_block(std::span<kernels::Complex> raw) {
  const engine::BlockShape& shape = plan_->shape;
  const bool cut = block_.layout->subbands.cut();
  bool usable = false;
  for (int polarization = 0; polarization < shape.polarizations; ++polarization) {
    const auto in = raw.subspan(polarization * shape.samples, shape.samples);
    const auto out = samples_.samples().subspan(polarization * shape.samples, shape.samples);
    const auto try_condition = [&] {
      return condition(in, std::ranges::equal_range(holes_, polarization, {}, &Hole::polarization),
                       seed_of(block_, 1 + polarization), out);
    };
    // Values near the largest float can overflow in the channeliser.
    if (!try_condition()) {
      std::ranges::copy(find_holes(in, 0, polarization, shape.samples), std::back_inserter(holes_));
      join_holes(holes_, 0);
      try_condition();
    }
    if (cut) mute_clicks(out);
    usable |= samples_in_holes(holes_, polarization, 0, shape.samples) < shape.samples;
  }
  return usable;
}

void Worker::search_block() {
  const std::span<kernels::Complex> samples = samples_.samples();
  const auto in_time = [this](std::vector<io::Detection> rows) {
    std::erase_if(rows, [this](const io::Detection& row) { return !in_own_time(row); });
    return rows;
  };
  removed_.clear();
  if (!plan_->shape.work_unit_rules && block_.recipe().settings.strong_line_thresh > 0) {
    time_stage(profile_, "strong lines", std::ssize(samples),
               [&] { removed_ = in_time(remover_->remove(samples, seed_of(block_, 0))); });
  }
  // Times are sorted out before merging, so that a neighbour's burst cannot absorb one of this
  // block's. Frequencies wait until after, so that a neighbour's tone takes its copies with it.
  const auto take = [&](std::vector<io::Detection>&& rows) {
    if (stop_.stop_requested()) throw Stopped{};
    if (merger_) {
      merger_->add(in_time(std::move(rows)));
    } else {
      report(in_time(std::move(rows)));
    }
  };
  const double weight = block_.recipe().effort.weight();
  const auto progress = [&](double share) {
    if (stop_.stop_requested()) throw Stopped{};
    weight_in_progress_ = share * weight;
  };
  const engine::BlockOutcome outcome = lanes_.search(plan_, samples, {take, progress}, stop_);

  report_.head.overflowed = outcome.overflowed;
  for (const std::optional<io::Detection>& best : outcome.best) {
    if (!best || !in_own_time(*best)) continue;
    if (const std::optional<io::Detection> row = placed(*best, HUGE_VAL))
      report_.best.push_back(*row);
  }
  std::vector<io::Detection> lines = removed_;
  if (merger_) {
    time_stage(profile_, "merge", std::ssize(samples), [&] {
      merger_->add_removed(std::move(lines));
      lines = merger_->finish();
    });
  }
  report(std::move(lines));
}

bool Worker::in_own_time(const io::Detection& row) const {
  const io::Detection moved{.time_s = row.time_s + block_.start_s(), .duration_s = row.duration_s};
  return keeps_time(block_, moved) && !rests_on_holes(block_, holes_, row);
}

std::optional<io::Detection> Worker::placed(io::Detection row, double least_gauged_power) {
  // A strong line was traced where it really is, and is no longer in the samples.
  const auto is_this = [&](const io::Detection& line) {
    return line.frequency_hz == row.frequency_hz && line.power == row.power;
  };
  const bool in_samples = row.kind == io::Kind::carrier && std::ranges::none_of(removed_, is_this);
  if (in_samples && may_leave_subband(block_, row)) {
    std::optional<io::Detection> crossing = crossing_of(block_, std::move(row), samples_.samples());
    if (!crossing || !in_own_time(*crossing)) return std::nullopt;
    row = std::move(*crossing);
  }
  io::Detection sky_row = on_sky(block_, row);
  if (!keeps_frequency(block_, sky_row)) return std::nullopt;
  if (in_samples && row.power >= least_gauged_power) {
    time_stage(profile_, "steadiness", std::ssize(samples_.samples()),
               [&] { sky_row.steadiness = steadiness_of(row, plan_->shape, samples_.samples()); });
  }
  return sky_row;
}

void Worker::report(std::vector<io::Detection>&& rows) {
  // Rows that are not merged come in batches, which must not decide which of them are gauged.
  const double least_gauged_power = merger_ ? least_power_to_gauge(rows) : HUGE_VAL;
  for (io::Detection& found : rows) {
    if (stop_.stop_requested()) throw Stopped{};
    std::optional<io::Detection> row = placed(std::move(found), least_gauged_power);
    if (!row) continue;
    report_.rows.push_back(std::move(*row));
    if (report_.rows.size() < most_rows_in_report) continue;
    desk_.hand_in(encode({{block_.id, report_.head.part++}, std::exchange(report_.rows, {})}),
                  stop_);
  }
}

}  // namespace multibeam::search
