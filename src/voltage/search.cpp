#include "src/voltage/search.h"

#include <algorithm>

#include "io/error.h"
#include "src/run/destination.h"
#include "src/run/ranks.h"
#include "src/voltage/block/seams.h"
#include "src/voltage/forecast.h"
#include "src/voltage/workers.h"

namespace multibeam::voltage {
namespace {

Layout lay_out_source(run::Source& source, const source::Source& samples,
                      const run::Request& request) {
  const io::RecordingInfo& info = samples.info;
  const bool own_header = info.work_unit && !request.preset;
  if (own_header) source.settings = run::changed(info.work_unit->settings, request);
  try {
    if (!info.work_unit && run::names_folder(request.output)) {
      throw io::InputError{
          "only work units can be searched into a folder; give `output` a .h5 or .csv"};
    }
    source.beams = run::selected_beams(request.selection, info.beams);
    Layout layout = lay_out(info, source.settings, own_header);
    layout.storage = samples.storage;
    layout.header_pointing =
        info.work_unit && !request.overrides.ra_deg && !request.overrides.dec_deg;
    source.under_own_header = own_header;
    source.record = {.info = info, .not_searched = layout.omissions, .notes = layout.notes};
    source.extent = layout.whole_band({0, layout.owned_s(layout.windows.back()).high});
    return layout;
  } catch (const io::InputError& error) {
    throw io::InputError{source.input.path.string() + ": " + error.what()};
  }
}

Schedule schedule_of(const run::Request& request, const run::Observer& observer) {
  std::vector<Layout> layouts;
  auto sources = run::open_sources(request, observer, [&](run::Source& source, bool only_one) {
    Layout& layout = layouts.emplace_back();
    const source::SourcePointer samples = run::samples_of(source);
    layout = lay_out_source(source, *samples, request);
    if (only_one) source.samples = samples;
  });
  return {std::move(sources), std::move(layouts), request.selection};
}

class VoltageSearch final : public run::Search {
 public:
  VoltageSearch(const run::Request& request, const run::Observer& observer)
      : request_{request},
        schedule_{schedule_of(request, observer)},
        budget_{budget_of(run::limits_of(request), schedule_,
                          request.shard.count * (request.ranks ? request.ranks->count() : 1))} {}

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
            .weight = block.recipe().effort.weight,
            .samples = (time_s.high - time_s.low) * (band_hz.high - band_hz.low) *
                       info.polarizations * (info.real_valued ? 2 : 1)};
  }

  [[nodiscard]] std::int64_t batch_end(std::int64_t id) const override {
    return schedule_.batch_end(id, budget_.slots());
  }

  [[nodiscard]] std::vector<std::int64_t> neighbours(std::int64_t id) const override {
    return schedule_.neighbours(schedule_.at(id));
  }

  [[nodiscard]] std::function<bool(const io::Detection&)> repeats(
      std::int64_t id, std::vector<io::Detection>&& earlier) const override {
    return std::bind_front(&Seam::repeats, Seam{schedule_.at(id), std::move(earlier)});
  }

  void add_trials(std::int64_t id, const io::Region& kept, io::InputRecord& record) const override {
    const Recipe& recipe = schedule_.at(id).recipe();
    const engine::BlockShape& shape = recipe.shape;
    auto workload = std::ranges::find_if(record.workloads, [&](const io::Workload& known) {
      return known.block_samples == shape.samples && known.settings == recipe.settings;
    });
    if (workload == record.workloads.end()) {
      workload = record.workloads.insert(
          workload,
          {recipe.settings, shape.samples, shape.sample_rate_hz, shape.polarizations,
           shape.angle_range_deg, shape.beam_width_deg, shape.work_unit_rules, 0, recipe.trials});
    }
    workload->blocks += (kept.end_s - kept.start_s) * (kept.high_hz - kept.low_hz) /
                        static_cast<double>(shape.samples);
  }

  [[nodiscard]] std::string device() const override { return budget_.limits.device; }

  [[nodiscard]] run::Forecast forecast(
      const std::function<bool(std::int64_t)>& to_do) const override {
    return forecast_of(schedule_, budget_, to_do);
  }

  [[nodiscard]] std::vector<std::unique_ptr<run::Workers>> make_workers() const override {
    std::vector<std::unique_ptr<run::Workers>> all;
    all.reserve(budget_.limits.gpus.size());
    for (const device::Gpu& gpu : budget_.limits.gpus) {
      all.push_back(voltage::make_workers(request_, schedule_, budget_, gpu.index));
    }
    if (all.empty()) all.push_back(voltage::make_workers(request_, schedule_, budget_, {}));
    return all;
  }

 private:
  const run::Request request_;
  Schedule schedule_;
  Budget budget_;
};

}  // namespace

std::unique_ptr<run::Search> open_search(const run::Request& request,
                                         const run::Observer& observer) {
  return std::make_unique<VoltageSearch>(request, observer);
}

}  // namespace multibeam::voltage
