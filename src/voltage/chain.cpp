#include "src/voltage/chain.h"

#include <algorithm>
#include <cmath>

#include "io/kind_table.h"
#include "src/voltage/block/passing_tones.h"
#include "src/voltage/block/seams.h"
#include "src/voltage/block/sky.h"

namespace multibeam::voltage {
namespace {

using device::time_stage;
using io::Detection;

// What was found in bent samples. Only carriers are sought there.
void add_curvature(std::vector<Detection>& rows, double curvature_hz_s2) {
  std::erase_if(rows, [](const Detection& row) { return !io::is_summed_tone(row.kind); });
  for (Detection& row : rows) {
    row.curvature_hz_s2 =
        curvature_hz_s2 + (std::isnan(row.curvature_hz_s2) ? 0 : row.curvature_hz_s2);
  }
}

std::vector<Detection> in_own_time(const ReadyBlock& ready, std::vector<Detection> rows) {
  const double start_s = ready.block.start_s();
  Detection moved;
  std::erase_if(rows, [&](const Detection& row) {
    moved.time_s = row.time_s + start_s;
    moved.duration_s = row.duration_s;
    return !keeps_time(ready.block, moved) || rests_on_holes(ready.block, ready.holes, row);
  });
  return rows;
}

}  // namespace

void Chain::prepare(const PlanInputs& inputs, const PlanPointer& plan) {
  if (plan == plan_) return;
  remover_.reset();
  merger_.reset();
  plan_ = plan;
  if (StrongLineRemover::has_work(inputs.settings, *plan)) {
    remover_.emplace(*device_, on_host_, inputs.settings, *plan);
  }
  if (inputs.settings.merge) merger_.emplace(*plan);
}

std::vector<run::Report> Chain::search(std::vector<LoadedBlock> loaded,
                                       std::span<run::Reporter* const> reporters) {
  std::vector<ReadyBlock> blocks = make_ready(loaded);
  if (remover_) remove_strong_lines(blocks);
  device_->wait();
  std::vector<engine::FoundInBlock> found;
  if (blocks.size() > 1) {
    std::vector<std::span<const kernels::Complex>> samples(blocks.size());
    std::ranges::transform(blocks, samples.begin(), &ReadyBlock::samples);
    found = engines_.search_together(plan_, samples);
  }
  std::vector<run::Report> reports;
  reports.reserve(blocks.size());
  for (std::size_t at = 0; at < blocks.size(); ++at) {
    reports.push_back(detect(blocks[at], found.empty() ? nullptr : &found[at], *reporters[at]));
  }
  return reports;
}

// A slot whose samples had to be copied is given back.
std::vector<ReadyBlock> Chain::make_ready(std::span<LoadedBlock> loaded) {
  const std::size_t values = plan_->shape.samples * plan_->shape.polarizations;
  std::vector<ReadyBlock> blocks;
  time_stage(before_engine_, "condition", values * loaded.size(), [&] {
    for (LoadedBlock& block : loaded) {
      std::span samples{block.slot->samples, block.slot->on_gpu ? values : 0};
      if (samples.empty()) {
        samples =
            fetched_.hold(*device_, values * loaded.size()).subspan(values * blocks.size(), values);
        fetch(*std::exchange(block.slot, nullptr), samples);
      }
      blocks.push_back({block.block, samples, *block.flaws});
    }
    condition_blocks(*device_, blocks);
  });
  return blocks;
}

void Chain::fetch(const BlockStore::Slot& slot, std::span<kernels::Complex> samples) {
  const kernels::Complex* from = slot.samples;
  if (from == nullptr) {
    const auto landing = device_->is_cpu() ? samples : on_host_.hold(*device_, samples.size());
    store_.read(slot, landing);
    from = landing.data();
  }
  device_->copy(from, samples.size_bytes(), samples.data());
  device_->wait();
}

void Chain::remove_strong_lines(std::span<ReadyBlock> blocks) {
  StrongLineRemover& remover = remover_.value();
  std::vector<std::span<kernels::Complex>> samples(blocks.size());
  std::ranges::transform(blocks, samples.begin(), &ReadyBlock::samples);
  time_stage(before_engine_, "strong lines", blocks.size() * samples[0].size(), [&] {
    const std::vector<kernels::Outline> outlines = remover.outlines(samples);
    const std::size_t each = outlines.size() / blocks.size();
    for (std::size_t at = 0; at < blocks.size(); ++at) {
      ReadyBlock& ready = blocks[at];
      if (!ready.usable) continue;
      threads_.execute([&] {
        ready.removed_lines = in_own_time(
            ready, remover.remove(ready.samples, std::span{outlines}.subspan(at * each, each),
                                  ready.seed_for(0)));
      });
    }
  });
}

// `found` is what the engine found in its batch, if it has been there.
run::Report Chain::detect(ReadyBlock& ready, engine::FoundInBlock* found, run::Reporter& reporter) {
  run::Report report{.head = {.damaged = !ready.flaws.damage.empty(), .empty = !ready.usable}};
  report.omissions = omissions_in_block(ready.block, ready.flaws);
  if (!ready.usable) return report;
  // Rows that are not merged come in batches, which must not decide which of them get a steadiness.
  const auto hand_on = [&](auto&& rows, double least_measured_power = HUGE_VAL) {
    for (Detection& each : rows) {
      if (auto row = measure(ready, std::move(each), least_measured_power))
        reporter.add(std::move(*row));
    }
  };
  // Times are sorted out before merging, so that a neighbour's burst cannot absorb one of this
  // block's. Frequencies wait until after, so that a neighbour's tone takes its copies with it.
  const std::vector<double>& curvatures_hz_s2 = plan_->curvatures_hz_s2;
  const auto search = [&](std::size_t index) {
    const auto take = [&](std::vector<Detection>&& rows) {
      if (index > 0) add_curvature(rows, curvatures_hz_s2[index]);
      rows = in_own_time(ready, std::move(rows));
      merger_ ? threads_.execute([&] { merger_->add(std::move(rows)); }) : hand_on(rows);
    };
    if (index == 0 && found != nullptr) {
      take(std::move(found->rows));
      return found->outcome;
    }
    const auto progress = [&](double share) {
      reporter.progress((static_cast<double>(index) + share) /
                        static_cast<double>(curvatures_hz_s2.size()));
    };
    return engines_.search(plan_, bent_by(ready, curvatures_hz_s2[index]),
                           {take, progress, index > 0});
  };
  const engine::BlockOutcome outcome = search(0);
  for (std::size_t index = 1; index < curvatures_hz_s2.size(); ++index) search(index);
  // The next block's strong lines need its room. A card would stall to give it back.
  if (device_->is_cpu()) bent_ = kernels::Array<kernels::Complex>{};

  report.head.overflowed = outcome.overflowed;
  for (const std::optional<Detection>& best : outcome.best) {
    if (!best || in_own_time(ready, {*best}).empty()) continue;
    if (auto row = measure(ready, *best, HUGE_VAL)) report.best.push_back(std::move(*row));
  }
  if (!merger_) {
    hand_on(ready.removed_lines);
    return report;
  }
  std::deque<Detection> rows;
  time_stage(after_engine_, "merge", ready.samples.size(), [&] {
    threads_.execute([&] { rows = merger_->finish(std::move(ready.removed_lines)); });
  });
  hand_on(rows, least_power_to_measure(rows));
  return report;
}

// A tone of this curvature runs straight in them, with the frequency and drift of its middle.
std::span<const kernels::Complex> Chain::bent_by(const ReadyBlock& ready, double curvature_hz_s2) {
  if (curvature_hz_s2 == 0) return ready.samples;
  const engine::BlockShape& shape = plan_->shape;
  const std::span<kernels::Complex> bent = bent_.hold(*device_, ready.samples.size());
  for (std::size_t first = 0; first < ready.samples.size(); first += shape.samples) {
    device_->bend(ready.samples.subspan(first, shape.samples),
                  curvature_hz_s2 / 6 / std::pow(shape.sample_rate_hz, 3), &bent[first]);
  }
  device_->wait();
  return bent;
}

// The row on the sky, or nothing if another block answers for it.
std::optional<Detection> Chain::measure(const ReadyBlock& ready, Detection row,
                                        double least_measured_power) {
  // A strong line was traced where it really is, and is no longer in the samples.
  const bool in_samples = io::is_summed_tone(row.kind) && row.origin != io::Origin::removed_line;
  const TrackPower power{*device_, plan_->shape, ready.samples.data()};
  if (in_samples && may_leave_subband(ready.block, row)) {
    std::optional<Detection> crossing = crossing_of(ready.block, std::move(row), power);
    if (!crossing || in_own_time(ready, {*crossing}).empty()) return std::nullopt;
    row = std::move(*crossing);
  }
  Detection sky_row = on_sky(ready.block, row);
  if (!keeps_frequency(ready.block, sky_row)) return std::nullopt;
  // Too faint for its parts to be measured, it stands out only when added up coherently.
  if (row.origin == io::Origin::follow_up) {
    sky_row.snr = (row.coherent_power - 1) * std::sqrt(plan_->shape.polarizations);
  } else if (in_samples && row.power >= least_measured_power) {
    time_stage(after_engine_, "steadiness", ready.samples.size(),
               [&] { sky_row.steadiness = power.steadiness_of(row); });
  }
  return sky_row;
}

device::Profile Chain::before_engine() const {
  return {before_engine_.stages, device_->uploaded_bytes(), device_->downloaded_bytes()};
}

}  // namespace multibeam::voltage
