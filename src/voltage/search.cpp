#include "src/voltage/search.h"

#include <algorithm>

#include "io/error.h"
#include "src/voltage/block/seams.h"
#include "src/voltage/forecast.h"
#include "src/voltage/needs.h"
#include "src/voltage/trial.h"
#include "src/voltage/workers.h"

namespace multibeam::voltage {
namespace {

Layout lay_out_source(run::Source& source, const source::Source& samples,
                      const run::Request& request, LayOut lay_out) try {
  if (source.settings.max_width_hz >= 0) {
    throw io::InputError{"it holds voltages, and `max_width_hz` is for filterbanks; leave it out"};
  }
  if (source.settings.cadence) {
    throw io::InputError{
        "it holds voltages, and `cadence=true` is for filterbanks; leave it out, or convert the "
        "scans"};
  }
  source.beams = run::selected_beams(request.selection, samples.info.beams);
  Layout layout = lay_out(source, samples.info, request);
  layout.storage = samples.storage;
  source.record = {.info = samples.info, .not_searched = layout.omissions, .notes = layout.notes};
  source.extent = layout.whole_band({0, layout.owned_s(layout.windows.back()).high});
  return layout;
} catch (const io::InputError& error) {
  throw io::InputError{source.input.path.string() + ": " + error.what()};
}

Schedule schedule_of(const run::Request& request, const run::Observer& observer, LayOut lay_out) {
  std::vector<Layout> layouts;
  auto sources = run::open_sources(request, observer, [&](run::Source& source, bool only_one) {
    Layout& layout = layouts.emplace_back();
    const source::SourcePointer samples = run::samples_of(source);
    if (samples->recipe) source.overrides.beam_recipe = samples->recipe;
    layout = lay_out_source(source, *samples, request, lay_out);
    if (only_one) source.samples = samples;
  });
  return {std::move(sources), std::move(layouts), request.selection};
}

class VoltageSearch final : public run::Search {
 public:
  VoltageSearch(const run::Request& request, const run::Observer& observer, LayOut lay_out)
      : asked_{request.resources},
        lay_out_{lay_out},
        schedule_{schedule_of(request, observer, lay_out)} {
    const run::Limits limits = run::limits_of(request);
    plan_ = run::plan_resources(limits, needs_of(schedule_, limits));
  }

  void extend(const run::Request& longer) override {
    schedule_ = schedule_of(longer, {}, lay_out_);
  }

  [[nodiscard]] const std::vector<run::Source>& sources() const override {
    return schedule_.sources();
  }
  [[nodiscard]] std::int64_t tasks() const override { return schedule_.size(); }

  [[nodiscard]] run::Task task(std::int64_t id) const override {
    const Block block = schedule_.at(id);
    const io::RecordingInfo& info = block.layout->info;
    const Range time_s = block.owned_s();
    const Range sky_hz = block.owned_hz();
    const Range band_hz = block.layout->subbands.owned_hz(block.subband);
    return {.input = block.input,
            .region = {block.beam, io::all_streams, block.channel, time_s.low, time_s.high,
                       sky_hz.low, sky_hz.high},
            .weight = block.plan_inputs().cost.weight,
            .samples = (time_s.high - time_s.low) * (band_hz.high - band_hz.low) *
                       info.polarizations * (info.real_valued ? 2 : 1)};
  }

  [[nodiscard]] std::int64_t batch_end(std::int64_t id) const override {
    return schedule_.batch_end(id, plan_.slots());
  }

  [[nodiscard]] std::vector<std::int64_t> neighbours(std::int64_t id) const override {
    return schedule_.neighbours(schedule_.at(id));
  }

  [[nodiscard]] std::function<bool(const io::Detection&)> repeats(
      std::int64_t id, std::vector<io::Detection>&& earlier) const override {
    return std::bind_front(&Seam::repeats, Seam{schedule_.at(id), std::move(earlier)});
  }

  void add_trials(std::int64_t id, const io::Region& kept, io::InputRecord& record) const override {
    const PlanInputs& inputs = schedule_.at(id).plan_inputs();
    const engine::BlockShape& shape = inputs.shape;
    auto workload = std::ranges::find_if(record.workloads, [&](const io::Workload& known) {
      return known.block_samples == shape.samples && known.settings == inputs.settings;
    });
    if (workload == record.workloads.end()) {
      workload = record.workloads.insert(
          workload, {inputs.settings, shape.samples, shape.sample_rate_hz, shape.polarizations,
                     shape.angle_range_deg, shape.beam_width_deg, shape.rules, 0, inputs.trials});
    }
    workload->blocks += (kept.end_s - kept.start_s) * (kept.high_hz - kept.low_hz) /
                        static_cast<double>(shape.samples);
  }

  [[nodiscard]] const run::ResourcePlan& plan() const override { return plan_; }

  [[nodiscard]] run::Forecast forecast(
      const std::function<bool(std::int64_t)>& to_do) const override {
    return forecast_of(schedule_, plan_, to_do);
  }

  [[nodiscard]] double timed_seconds(
      const std::function<bool(std::int64_t)>& to_do) const override {
    const double rough_s = forecast(to_do).seconds;
    return time_trial(asked_, schedule_, plan_, to_do, rough_s).value_or(rough_s);
  }

  [[nodiscard]] std::unique_ptr<run::Workers> make_workers(std::optional<int> gpu) const override {
    return voltage::make_workers(asked_, schedule_, plan_, gpu);
  }

 private:
  run::Resources asked_;
  LayOut lay_out_;
  Schedule schedule_;
  run::ResourcePlan plan_;
};

}  // namespace

std::unique_ptr<run::Search> open_search(const run::Request& request, const run::Observer& observer,
                                         LayOut lay_out) {
  return std::make_unique<VoltageSearch>(request, observer, lay_out);
}

}  // namespace multibeam::voltage
