#include "src/voltage/chain.h"

#include <algorithm>
#include <cmath>

#include "io/kind_table.h"
#include "src/voltage/block/condition.h"
#include "src/voltage/block/passing_tones.h"
#include "src/voltage/block/seams.h"
#include "src/voltage/block/sky.h"

namespace multibeam::voltage {
namespace {

using device::time_stage;
using io::Detection;

// The same for a block however the run is split, and whatever other inputs it has.
std::uint64_t seed_of(const Block& block, int purpose) {
  return kernels::derive_seed(purpose, block.window_index, block.beam, block.channel,
                              block.subband);
}

// What was found in bent samples. Only carriers are sought there.
void add_curvature(std::vector<Detection>& rows, double curvature_hz_s2) {
  std::erase_if(rows, [](const Detection& row) { return !io::is_summed_tone(row.kind); });
  for (Detection& row : rows) {
    row.curvature_hz_s2 =
        curvature_hz_s2 + (std::isnan(row.curvature_hz_s2) ? 0 : row.curvature_hz_s2);
  }
}

}  // namespace

void Chain::prepare(const PlanInputs& inputs, const PlanPointer& plan) {
  if (plan == plan_) return;
  remover_.reset();
  merger_.reset();
  plan_ = plan;
  samples_.hold(*device_, inputs.shape.samples * inputs.shape.polarizations);
  if (StrongLineRemover::has_work(inputs.settings, *plan)) {
    remover_.emplace(*device_, on_host_, inputs.settings, *plan);
  }
  if (inputs.settings.merge) merger_.emplace(*plan);
}

run::Report Chain::search(LoadedBlock loaded, run::Reporter& reporter) {
  block_ = loaded.block;
  Flaws flaws = *loaded.flaws;
  run::Report report{.head = {.damaged = !flaws.damage.empty()}};
  const std::span<kernels::Complex> samples = samples_.values();
  time_stage(before_engine_, "condition", samples.size(), [&] {
    fetch(*std::exchange(loaded.slot, nullptr));
    report.head.empty = !condition_block(flaws);
  });
  report.omissions = omissions_in_block(block_, flaws);
  if (report.head.empty) return report;
  std::vector<Detection> removed;
  if (remover_) {
    time_stage(before_engine_, "strong lines", samples.size(), [&] {
      threads_.execute(
          [&] { removed = in_own_time(remover_->remove(samples, seed_of(block_, 0))); });
    });
  }
  device_->wait();
  detect(std::move(removed), reporter, report);
  return report;
}

void Chain::fetch(const BlockStore::Slot& slot) {
  const std::span<kernels::Complex> samples = samples_.values();
  const kernels::Complex* from = slot.samples;
  if (from == nullptr) {
    const auto landing = device_->is_cpu() ? samples : on_host_.hold(*device_, samples.size());
    store_.read(slot, landing);
    from = landing.data();
  }
  device_->copy(from, samples.size_bytes(), samples.data());
  device_->wait();
}

// False if no sample is usable.
bool Chain::condition_block(Flaws& flaws) {
  const engine::BlockShape& shape = plan_->shape;
  const bool cut = block_.layout->subbands.cut();
  const auto samples_of = [&](int polarization) {
    return samples_.values().subspan(polarization * shape.samples, shape.samples);
  };
  for (int polarization = 0;
       !cut && !block_.layout->storage.is_array && polarization < shape.polarizations;
       ++polarization) {
    std::ranges::copy(find_holes(*device_, samples_of(polarization), block_.window().start,
                                 polarization, shortest_constant_run(block_)),
                      std::back_inserter(flaws.holes));
    flaws.join();
  }
  holes_ = holes_in_block(block_, flaws);
  bool usable = false;
  for (int polarization = 0; polarization < shape.polarizations; ++polarization) {
    condition(*device_, samples_of(polarization), polarization, holes_,
              seed_of(block_, 1 + polarization));
    if (cut) mute_clicks(*device_, samples_of(polarization));
    usable |= samples_in_holes(holes_, polarization, 0, shape.samples) < shape.samples;
  }
  return usable;
}

void Chain::detect(std::vector<Detection> removed_lines, run::Reporter& reporter,
                   run::Report& report) {
  // Rows that are not merged come in batches, which must not decide which of them get a steadiness.
  const auto hand_on = [&](auto&& rows, double least_measured_power = HUGE_VAL) {
    for (Detection& found : rows) {
      if (auto row = measure(std::move(found), least_measured_power)) reporter.add(std::move(*row));
    }
  };
  // Times are sorted out before merging, so that a neighbour's burst cannot absorb one of this
  // block's. Frequencies wait until after, so that a neighbour's tone takes its copies with it.
  const std::vector<double>& curvatures_hz_s2 = plan_->curvatures_hz_s2;
  const auto search = [&](std::size_t index) {
    const auto take = [&](std::vector<Detection>&& rows) {
      if (index > 0) add_curvature(rows, curvatures_hz_s2[index]);
      rows = in_own_time(std::move(rows));
      merger_ ? threads_.execute([&] { merger_->add(std::move(rows)); }) : hand_on(rows);
    };
    const auto progress = [&](double share) {
      reporter.progress((static_cast<double>(index) + share) /
                        static_cast<double>(curvatures_hz_s2.size()));
    };
    return engines_.search(plan_, bent_by(curvatures_hz_s2[index]), {take, progress, index > 0});
  };
  const engine::BlockOutcome outcome = search(0);
  for (std::size_t index = 1; index < curvatures_hz_s2.size(); ++index) search(index);
  // The next block's strong lines need its room. A card would stall to give it back.
  if (device_->is_cpu()) bent_ = kernels::Array<kernels::Complex>{};

  report.head.overflowed = outcome.overflowed;
  for (const std::optional<Detection>& best : outcome.best) {
    if (!best || in_own_time({*best}).empty()) continue;
    if (auto row = measure(*best, HUGE_VAL)) report.best.push_back(std::move(*row));
  }
  if (!merger_) return hand_on(removed_lines);
  std::deque<Detection> rows;
  time_stage(after_engine_, "merge", samples_.values().size(),
             [&] { threads_.execute([&] { rows = merger_->finish(std::move(removed_lines)); }); });
  hand_on(rows, least_power_to_measure(rows));
}

// A tone of this curvature runs straight in them, with the frequency and drift of its middle.
std::span<const kernels::Complex> Chain::bent_by(double curvature_hz_s2) {
  const std::span<kernels::Complex> samples = samples_.values();
  if (curvature_hz_s2 == 0) return samples;
  const engine::BlockShape& shape = plan_->shape;
  const std::span<kernels::Complex> bent = bent_.hold(*device_, samples.size());
  for (std::size_t first = 0; first < samples.size(); first += shape.samples) {
    device_->bend(samples.subspan(first, shape.samples),
                  curvature_hz_s2 / 6 / std::pow(shape.sample_rate_hz, 3), &bent[first]);
  }
  device_->wait();
  return bent;
}

std::vector<Detection> Chain::in_own_time(std::vector<Detection> rows) const {
  const double start_s = block_.start_s();
  Detection moved;
  std::erase_if(rows, [&](const Detection& row) {
    moved.time_s = row.time_s + start_s;
    moved.duration_s = row.duration_s;
    return !keeps_time(block_, moved) || rests_on_holes(block_, holes_, row);
  });
  return rows;
}

// The row on the sky, or nothing if another block answers for it.
std::optional<Detection> Chain::measure(Detection row, double least_measured_power) {
  // A strong line was traced where it really is, and is no longer in the samples.
  const bool in_samples = io::is_summed_tone(row.kind) && row.origin != io::Origin::removed_line;
  const TrackPower power{*device_, plan_->shape, samples_.values().data()};
  if (in_samples && may_leave_subband(block_, row)) {
    std::optional<Detection> crossing = crossing_of(block_, std::move(row), power);
    if (!crossing || in_own_time({*crossing}).empty()) return std::nullopt;
    row = std::move(*crossing);
  }
  Detection sky_row = on_sky(block_, row);
  if (!keeps_frequency(block_, sky_row)) return std::nullopt;
  // Too faint for its parts to be measured, it stands out only when added up coherently.
  if (row.origin == io::Origin::follow_up) {
    sky_row.snr = (row.coherent_power - 1) * std::sqrt(plan_->shape.polarizations);
  } else if (in_samples && row.power >= least_measured_power) {
    time_stage(after_engine_, "steadiness", samples_.values().size(),
               [&] { sky_row.steadiness = power.steadiness_of(row); });
  }
  return sky_row;
}

device::Profile Chain::before_engine() const {
  return {before_engine_.stages, device_->uploaded_bytes(), device_->downloaded_bytes()};
}

}  // namespace multibeam::voltage
