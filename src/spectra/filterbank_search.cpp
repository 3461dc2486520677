#include "src/spectra/filterbank_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "io/error.h"
#include "io/settings/keys.h"
#include "io/settings/presets.h"
#include "src/scans/cadence.h"
#include "src/spectra/cost.h"
#include "src/spectra/passband.h"
#include "src/spectra/worker.h"
#include "src/tracks/sameness.h"

namespace multibeam::spectra {
namespace {

void refuse_voltage_settings(const run::Request& request) {
  if (request.overrides.beam_recipe || !request.keep.empty()) {
    throw io::InputError{"`beam_recipe` and `keep` need voltages; leave them out for a filterbank"};
  }
  if (request.has_budget()) {
    throw io::InputError{
        "a filterbank has only one search, so it takes no `budget_s`; leave it out"};
  }
  const io::Settings preset = io::preset(request.preset_name());
  const io::Settings asked = request.settled_settings();
  if (asked.kinds != preset.kinds && asked.kinds != io::KindSet{io::Kind::carrier}) {
    throw io::InputError{
        "a filterbank shows only carriers, and the other kinds need voltages; leave out `kinds`"};
  }
  const std::set<std::string_view> used{"kinds",       "drift_ranges", "block_s", "carrier_thresh",
                                        "carrier_snr", "max_width_hz", "cadence"};
  for (const io::SettingKey& key : io::setting_keys) {
    const auto differs = [&](auto field) { return asked.*field != preset.*field; };
    if (!used.contains(key.name) && std::visit(differs, key.field)) {
      throw io::InputError{fmt::format(
          "the setting {} needs voltages, and a filterbank holds only power; leave it out",
          key.name)};
    }
  }
}

double pixels_of(const io::Slab& slab) { return static_cast<double>(slab.rows * slab.channels); }

// A part of it, at its resolution. Doppler tracking changes both a little from scan to scan.
bool shows_band_of(const io::FilterbankInfo& scan, const io::FilterbankInfo& own) {
  const auto [low, high] =
      std::minmax({scan.channel_at(own.frequency_hz(0)),
                   scan.channel_at(own.frequency_hz(static_cast<double>(own.channels)))});
  return std::abs(std::abs(scan.channel_step_hz / own.channel_step_hz) - 1) < 0.01 && high > 0 &&
         low < static_cast<double>(scan.channels);
}

class FilterbankSearch final : public run::Search {
 public:
  FilterbankSearch(const run::Request& request, const run::Observer& observer)
      : overrides_{request.overrides} {
    const run::Limits limits = run::limits_of(request);
    refuse_voltage_settings(request);
    sources_ = run::open_sources(request, observer, [&](run::Source& source, bool /*only_one*/) {
      layouts_.emplace_back();
      describe(source, request.selection);
    });
    if (request.settled_settings().cadence) find_cadence(observer);
    run::Needs needs;
    first_tasks_.push_back(0);
    for (std::size_t input = 0; input < layouts_.size(); ++input) {
      const std::optional<Layout>& layout = layouts_[input];
      first_tasks_.push_back(first_tasks_.back() + (layout ? layout->parts() : 0));
      costs_.emplace_back();
      if (!layout) continue;
      const Cost& cost = costs_.back() =
          cost_of(*layout, Threshold::of(sources_[input].settings), limits.on_gpu());
      needs.device_bytes = std::max(needs.device_bytes, cost.passband_bytes);
      needs.worker = {std::max(needs.worker.host, cost.host_bytes),
                      std::max(needs.worker.gpu, cost.gpu_bytes)};
    }
    needs.process_bytes = program_bytes;
    needs.threads.workers =
        static_cast<int>(std::min<std::int64_t>(limits.threads_of_a_device(), first_tasks_.back()));
    plan_ = run::plan_resources(limits, needs);
  }

  [[nodiscard]] const std::vector<run::Source>& sources() const override { return sources_; }
  [[nodiscard]] std::int64_t tasks() const override { return first_tasks_.back(); }
  [[nodiscard]] const run::ResourcePlan& plan() const override { return plan_; }

  [[nodiscard]] run::Task task(std::int64_t id) const override {
    const int input = input_of(id);
    const auto [own, read] = part_of(id);
    const Cost& cost = costs_[input];
    return {input, layouts_[input].value().region_of(own),
            1e9 * pixels_of(read) * (cost.core_s + cost.gpu_s), pixels_of(own)};
  }

  [[nodiscard]] std::vector<std::int64_t> neighbours(std::int64_t id) const override {
    const int input = input_of(id);
    if (layouts_[input].value().starts_span(id - first_tasks_[input])) return {};
    return {id - 1};
  }

  [[nodiscard]] std::function<bool(const io::Detection&)> repeats(
      std::int64_t id, std::vector<io::Detection>&& earlier) const override {
    const io::FilterbankInfo& info = layouts_[input_of(id)].value().info();
    const double seam_hz = info.frequency_hz(static_cast<double>(part_of(id).own.first_channel));
    const auto is_at_seam = [seam_hz](const io::Detection& row) {
      return std::abs(row.frequency_hz - seam_hz) <
             8 * row.bandwidth_hz + std::abs(row.drift_hz_s) * row.duration_s;
    };
    std::erase_if(earlier, std::not_fn(is_at_seam));
    return [is_at_seam, earlier = std::move(earlier)](const io::Detection& row) {
      return is_at_seam(row) && std::ranges::any_of(earlier, [&](const io::Detection& other) {
               return tracks::coincides(row, other);
             });
    };
  }

  void add_trials(std::int64_t id, const io::Region& kept, io::InputRecord& record) const override {
    const int input = input_of(id);
    const Layout& layout = layouts_[input].value();
    const double channels = (kept.high_hz - kept.low_hz) / std::abs(layout.info().channel_step_hz);
    record.carrier_trials += channels * costs_[input].trials_per_channel;
  }

  [[nodiscard]] run::Forecast forecast(
      const std::function<bool(std::int64_t)>& to_do) const override {
    const int devices = plan_.limits.devices();
    run::Forecast ahead{.ways_to_shorten = "lower `max_drift_hz_s`, or select with `frequency_hz`"};
    for (std::int64_t id = 0; id < tasks(); ++id) {
      if (!to_do(id)) continue;
      const Cost& cost = costs_[input_of(id)];
      ++ahead.blocks;
      ahead.passes += cost.slopes;
      ahead.seconds +=
          pixels_of(part_of(id).read) * (cost.core_s / plan_.workers + cost.gpu_s) / devices;
    }
    for (std::size_t input = 0; input < sources_.size(); ++input) {
      const std::optional<Layout>& layout = layouts_[input];
      if (!layout) continue;
      const std::string name = sources_[input].record.info.path.filename().string();
      const std::string prefix = name.empty() ? "" : name + ": ";
      ahead.layout.push_back(fmt::format(
          "{}{} rows of {} channels; {} drift rates to ±{:.3g} Hz/s; lines up to {:.6g} Hz wide",
          prefix, layout->info().rows, layout->info().channels, costs_[input].slopes,
          std::abs(layout->drift_hz_s(layout->steepest_slope())),
          layout->widest_channels() * std::abs(layout->info().channel_step_hz)));
      for (const std::string& note : layout->notes()) ahead.layout.push_back(prefix + note);
    }
    return ahead;
  }

  [[nodiscard]] std::unique_ptr<run::Workers> make_workers(std::optional<int> gpu) const override {
    return std::make_unique<DeviceWorkers>(*this, gpu);
  }

 private:
  struct OpenInput {
    std::shared_ptr<const io::Filterbank> filterbank;
    std::shared_future<std::vector<float>> passband_gains;
    std::vector<OtherScan> other_scans;
  };

  // Each worker reads its own slab, so a file is unpacked on all of their threads.
  class DeviceWorkers final : public run::Workers {
   public:
    DeviceWorkers(const FilterbankSearch& search, std::optional<int> gpu_index) : search_{search} {
      while (std::ssize(workers_) < search.plan_.workers) workers_.emplace_back(gpu_index);
    }

    void prepare(std::int64_t /*task*/) override {}

    std::vector<run::Job> load(std::span<const std::int64_t> tasks,
                               const std::stop_token& /*stop*/) override {
      std::vector<run::Job> jobs;
      for (const std::int64_t id : tasks) {
        const int input = search_.input_of(id);
        open_ = search_.open_input(input);
        jobs.push_back({[this, id, input, open = open_](int worker, auto reporters) {
          return std::vector{workers_[worker].search(
              {input, *open->filterbank, search_.layouts_[input].value(), search_.part_of(id),
               Threshold::of(search_.sources_[input].settings), open->passband_gains,
               open->other_scans},
              *reporters[0])};
        }});
      }
      return jobs;
    }

    [[nodiscard]] device::Profile profile() const override {
      device::Profile profile;
      for (const Worker& worker : workers_) profile.add(worker.profile());
      return profile;
    }

   private:
    const FilterbankSearch& search_;
    std::deque<Worker> workers_;
    std::shared_ptr<const OpenInput> open_;  // kept for its next tasks
  };

  static constexpr std::int64_t program_bytes = 64 << 20;

  [[nodiscard]] std::shared_ptr<const io::Filterbank> open(const run::Input& input) const {
    return input.filterbank ? input.filterbank : io::open_filterbank(input.path, overrides_);
  }

  // Devices share an input for as long as any of them uses it. Its passband is measured while their
  // workers start.
  [[nodiscard]] std::shared_ptr<const OpenInput> open_input(int input) const {
    const std::scoped_lock lock{opening_};
    if (auto shared = open_inputs_[input].lock()) return shared;
    const std::shared_ptr<const io::Filterbank> file = open(sources_[input].input);
    const auto measure = [file, rows = layouts_[input].value().selected_rows()] {
      return passband_gains(*file, rows);
    };
    auto opened = std::make_shared<const OpenInput>(
        OpenInput{file, std::async(std::launch::async, measure), other_scans_of(input)});
    open_inputs_[input] = opened;
    return opened;
  }

  void find_cadence(const run::Observer& observer) {
    io::RunRecord record;
    for (const run::Source& source : sources_) record.inputs.push_back(source.record);
    scans::Roles roles = scans::roles_in_cadence(record);
    if (!roles.warning.empty()) observer.warning(roles.warning);
    is_off_ = std::move(roles.is_off);
  }

  // The OFF scans are taken together too, so that `sift` can tell what that alone would give.
  [[nodiscard]] std::vector<OtherScan> other_scans_of(int input) const {
    std::vector<OtherScan> others;
    const io::FilterbankInfo& own = layouts_[input].value().info();
    for (std::size_t other = 0; other < is_off_.size(); ++other) {
      const std::optional<Layout>& layout = layouts_[other];
      if (!layout || is_off_[other] != is_off_[input]) continue;
      const io::FilterbankInfo& info = layout->info();
      const double later_s = io::seconds_between(own.start_time.value(), info.start_time.value());
      if (later_s != 0 && shows_band_of(info, own))
        others.push_back({open(sources_[other].input), later_s});
    }
    return others;
  }

  void describe(run::Source& source, const run::Selection& selection) {
    const io::FilterbankInfo info = open(source.input)->info();
    source.record = io::input_record_of(info, overrides_);
    try {
      source.beams = run::selected_beams(selection, source.record.info.beams);
      const Layout& layout = layouts_.back().emplace(info, source.settings, selection);
      source.record.notes = layout.notes();
      source.extent = layout.region_of({0, info.channels, 0, info.rows});
    } catch (const io::InputError& error) {
      if (info.path.empty()) throw;
      throw io::InputError{info.path.string() + ": " + error.what()};
    }
    source.settings.kinds = {io::Kind::carrier};
    if (info.channels_per_coarse > 0) {
      source.record.notes.emplace_back("the DC channel of each coarse channel is left out");
    }
  }

  [[nodiscard]] int input_of(std::int64_t id) const {
    return static_cast<int>(std::ranges::upper_bound(first_tasks_, id) - first_tasks_.begin()) - 1;
  }

  [[nodiscard]] Part part_of(std::int64_t id) const {
    const int input = input_of(id);
    return layouts_[input].value().part(id - first_tasks_[input]);
  }

  io::RecordingOverrides overrides_;
  std::vector<run::Source> sources_;
  std::vector<std::optional<Layout>> layouts_;  // none for an input that failed
  std::vector<Cost> costs_;
  std::vector<std::int64_t> first_tasks_;  // of each input, and the end of the last
  std::vector<bool> is_off_;               // by input, in a cadence
  run::ResourcePlan plan_;
  mutable std::mutex opening_;
  mutable std::map<int, std::weak_ptr<const OpenInput>> open_inputs_;
};

}  // namespace

bool are_filterbanks(const run::Request& request) {
  const std::vector<run::Input> inputs = run::expand_folders(request);
  const auto is_power = [](const run::Input& input) {
    return input.filterbank || (!input.recording && io::is_filterbank(input.path));
  };
  const auto is_voltages = [&](const run::Input& input) {
    if (input.recording || is_power(input)) return input.recording != nullptr;
    try {
      io::inspect_recording(input.path, request.overrides);
      return true;
    } catch (const io::InputError&) {
      return false;
    }
  };
  return std::ranges::any_of(inputs, is_power) && std::ranges::none_of(inputs, is_voltages);
}

std::unique_ptr<run::Search> open_search(const run::Request& request,
                                         const run::Observer& observer) {
  return std::make_unique<FilterbankSearch>(request, observer);
}

}  // namespace multibeam::spectra
