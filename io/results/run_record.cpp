#include "io/results/run_record.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <tuple>

#include "io/error.h"
#include "io/json_limits.h"
#include "io/recordings/override_keys.h"
#include "io/results/formats.h"
#include "io/settings/keys.h"
#include "io/text.h"
#include "io/time.h"

// Each record lists its fields once, in fields(), and both directions go by that list. A key that a
// file lacks keeps its default, and one that this program does not know is passed over.
namespace multibeam::io {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view url_scheme = "file://";

template <class Record, class Plain>
concept Either = std::is_same_v<std::remove_const_t<Record>, Plain>;

void fields(Either<DriftRange> auto& range, const auto& field) {
  field("limit_hz_s", range.limit_hz_s);
  field("fft_lengths", range.fft_lengths);
}

void fields(Either<Settings> auto& settings, const auto& field) {
  for (const SettingKey& key : setting_keys) {
    std::visit([&](auto member) { field(std::string{key.name}, settings.*member); }, key.field);
  }
}

void fields(Either<Beam> auto& beam, const auto& field) {
  field("name", beam.name);
  field("ra_deg", beam.ra_deg);
  field("dec_deg", beam.dec_deg);
}

void fields(Either<Segment> auto& segment, const auto& field) {
  field("sample_start", segment.sample_start);
  field("time_s", segment.time_s);
  field("frequency_offset_hz", segment.frequency_offset_hz);
}

void fields(Either<RecordingOverrides> auto& overrides, const auto& field) {
  for (const OverrideKey& key : override_keys) {
    std::visit([&](auto member) { field(std::string{key.name}, overrides.*member); }, key.field);
  }
  field("later_parts", overrides.later_parts);
}

void fields(Either<Region> auto& region, const auto& field) {
  field("beam", region.beam);
  field("polarization", region.polarization);
  field("channel", region.channel);
  field("start_s", region.start_s);
  field("end_s", region.end_s);
  field("low_hz", region.low_hz);
  field("high_hz", region.high_hz);
}

void fields(Either<Omission> auto& omission, const auto& field) {
  fields(omission.region, field);
  field("reason", omission.reason);
  field("damaged", omission.damaged);
  // Left out when it is 1, so that fingerprints stay those of releases that had no share.
  constexpr bool reading = !std::is_const_v<std::remove_reference_t<decltype(omission)>>;
  if (reading || omission.share != 1) field("share", omission.share);
}

void fields(Either<Trials> auto& trials, const auto& field) {
  field("kind", trials.kind);
  field("log_chance", trials.log_chance);
  field("count", trials.count);
}

void fields(Either<GaussianTrials> auto& gaussians, const auto& field) {
  field("points", gaussians.points);
  field("spectra_per_point", gaussians.spectra_per_point);
  field("half_width", gaussians.half_width);
  field("sigma", gaussians.sigma);
  field("power_threshold", gaussians.power_threshold);
  field("peak_threshold", gaussians.peak_threshold);
  field("chisqr_threshold", gaussians.chisqr_threshold);
  field("null_chisqr_threshold", gaussians.null_chisqr_threshold);
  field("count", gaussians.count);
}

void fields(Either<LengthTrials> auto& length, const auto& field) {
  field("fft_length", length.fft_length);
  field("window_spectra", length.window_spectra);
  field("triplet_threshold", length.triplet_threshold);
  field("trials", length.trials);
  field("gaussians", length.gaussians);
  field("followed", length.followed);
  field("limit_cn0_hz", length.limit_cn0_hz);
}

void fields(Either<Workload> auto& workload, const auto& field) {
  field("blocks", workload.blocks);
  field("block_samples", workload.block_samples);
  field("sample_rate_hz", workload.sample_rate_hz);
  field("polarizations", workload.polarizations);
  field("angle_range_deg", workload.angle_range_deg);
  field("beam_width_deg", workload.beam_width_deg);
  field("work_unit_rules", workload.rules);
  field("settings", workload.settings);
  field("lengths", workload.lengths);
}

void fields(Either<FilterbankInfo> auto& filterbank, const auto& field) {
  field("channels", filterbank.channels);
  field("rows", filterbank.rows);
  field("first_channel_hz", filterbank.first_channel_hz);
  field("channel_step_hz", filterbank.channel_step_hz);
  field("row_s", filterbank.row_s);
  field("channels_per_coarse", filterbank.channels_per_coarse);
  // Left out when it is empty, so that fingerprints stay those of releases that had none.
  constexpr bool reading = !std::is_const_v<std::remove_reference_t<decltype(filterbank)>>;
  if (reading || !filterbank.rest_frame.empty()) field("rest_frame", filterbank.rest_frame);
}

void fields(Either<InputRecord> auto& input, const auto& field) {
  field("path", input.info.path);
  field("format", input.info.format);
  field("source_name", input.info.source_name);
  field("site", input.info.site);
  field("sample_rate_hz", input.info.sample_rate_hz);
  field("center_frequency_hz", input.info.center_frequency_hz);
  field("samples", input.info.samples);
  field("real_valued", input.info.real_valued);
  field("polarizations", input.info.polarizations);
  field("beams", input.info.beams);
  field("antennas", input.info.antennas);
  field("segments", input.info.segments);
  field("start_time", input.info.start_time);
  field("beam_width_deg", input.info.beam_width_deg);
  field("slew_deg_s", input.info.slew_deg_s);
  field("work_unit_header", input.info.work_unit);
  field("warnings", input.info.warnings);
  field("overrides", input.overrides);
  field("off_source", input.off_source);
  field("workloads", input.workloads);
  field("searched", input.searched);
  field("not_searched", input.not_searched);
  field("notes", input.notes);
  field("filterbank", input.filterbank);
  field("carrier_trials", input.carrier_trials);
  field("fingerprint", input.fingerprint);
}

void fields(Either<Shard> auto& shard, const auto& field) {
  field("index", shard.index);
  field("count", shard.count);
}

void fields(Either<Limit> auto& limit, const auto& field) {
  field("target", limit.target);
  field("ra_deg", limit.ra_deg);
  field("dec_deg", limit.dec_deg);
  field("sefd_jy", limit.sefd_jy);
  field("distance_pc", limit.distance_pc);
  field("cn0_hz", limit.cn0_hz);
  field("fast_cn0_hz", limit.fast_cn0_hz);
  field("flux_w_m2", limit.flux_w_m2);
  field("eirp_w", limit.eirp_w);
}

void fields(Either<RunRecord> auto& record, const auto& field) {
  field("program_version", record.program_version);
  field("command", record.command);
  field("device", record.device);
  field("preset", record.preset);
  field("settings", record.settings);
  field("shard", record.shard);
  field("overflowed", record.overflowed);
  field("notes", record.notes);
  field("masks", record.masks);
  field("limits", record.limits);
  field("inputs", record.inputs);
}

template <class Value>
concept Plain = std::is_integral_v<Value> || std::is_same_v<Value, std::string>;

struct Encoder {
  static Json encode(const Plain auto& value) { return value; }
  // JSON has no number for an open end.
  static Json encode(const double& value) {
    return std::isfinite(value) ? Json(value) : Json(fmt::format("{}", value));
  }
  // JSON holds only Unicode, so any other path is kept as a URL.
  static Json encode(const std::filesystem::path& path) {
    if (printable(path.native()) == path.native() && !path.native().starts_with(url_scheme)) {
      return path.native();
    }
    std::string url{url_scheme};
    for (const char byte : path.native()) {
      const bool plain = byte > ' ' && byte <= '~' && byte != '%';
      url += plain ? std::string{byte} : fmt::format("%{:02X}", static_cast<unsigned char>(byte));
    }
    return url;
  }
  static Json encode(const UtcTime& time) { return iso_text(time); }
  static Json encode(const WorkUnitHeader& header) { return header.text; }
  // A record tells only whether they are SETI@home's.
  static Json encode(const PlanRules& rules) { return rules == seti_at_home_rules; }
  static Json encode(const Kind& kind) { return name_of(kind); }
  static Json encode(const KindSet& kinds) {
    Json names = Json::array();
    for (const Kind kind : all_kinds) {
      if (kinds.contains(kind)) names.push_back(name_of(kind));
    }
    return names;
  }
  template <class Value>
  static Json encode(const std::optional<Value>& value) {
    return value ? encode(*value) : Json(nullptr);
  }
  template <class Value>
  static Json encode(const std::vector<Value>& values) {
    Json items = Json::array();
    for (const Value& value : values) items.push_back(encode(value));
    return items;
  }
  template <class Record>
  static Json encode(const Record& record) {
    Json object = Json::object();
    fields(record, [&](const std::string& key, const auto& value) { object[key] = encode(value); });
    return object;
  }
};

struct Decoder {
  static void decode(const Json& json, Plain auto& value) {
    if constexpr (std::is_same_v<decltype(value), int&> ||
                  std::is_same_v<decltype(value), std::int64_t&>) {
      value = whole_number(json.get<double>(), sizeof value);
    } else {
      json.get_to(value);
    }
  }
  static void decode(const Json& json, double& value) {
    value = json.is_string() ? std::strtod(json.get<std::string>().c_str(), nullptr)
                             : json.get<double>();
  }
  static void decode(const Json& json, std::filesystem::path& path) {
    const auto text = json.get<std::string>();
    path = text;
    if (!text.starts_with(url_scheme)) return;
    std::string bytes;
    for (std::size_t at = url_scheme.size(); at < text.size(); ++at) {
      if (text[at] != '%') {
        bytes += text[at];
        continue;
      }
      bytes += static_cast<char>(std::strtol(text.substr(at + 1, 2).c_str(), nullptr, 16));
      at += 2;
    }
    path = bytes;
  }
  static void decode(const Json& json, UtcTime& time) {
    time = parse_time(json.get<std::string>());
  }
  static void decode(const Json& json, WorkUnitHeader& header) {
    header = parse_work_unit_header(json.get<std::string>(), "work_unit_header");
  }
  static void decode(const Json& json, PlanRules& rules) {
    rules = json.get<bool>() ? seti_at_home_rules : PlanRules{};
  }
  static void decode(const Json& json, Kind& kind) {
    const std::optional<Kind> named = kind_named(json.get<std::string>());
    if (!named) throw InputError{"it has trials of an unknown kind"};
    kind = *named;
  }
  static void decode(const Json& json, KindSet& kinds) {
    for (const Json& name : json) {
      if (const auto kind = kind_named(name.get<std::string>())) kinds.insert(*kind);
    }
  }
  template <class Value>
  static void decode(const Json& json, std::optional<Value>& value) {
    if (!json.is_null()) decode(json, value.emplace());
  }
  template <class Value>
  static void decode(const Json& json, std::vector<Value>& values) {
    values.clear();
    for (const Json& item : json.get_ref<const Json::array_t&>()) {
      decode(item, values.emplace_back());
    }
  }
  template <class Record>
  static void decode(const Json& json, Record& record) {
    if (!json.is_object()) throw InputError{"an object is missing"};
    fields(record, [&](const std::string& key, auto& value) {
      if (const auto found = json.find(key); found != json.end()) decode(*found, value);
    });
  }
};

template <class Record>
std::string departures(const Record& record) {
  return Json::diff(Encoder::encode(Record{}), Encoder::encode(record))
      .dump(-1, ' ', false, Json::error_handler_t::replace);
}

// A plan's trials are long, so only its first workload stores them.
void for_each_repeated_plan(RunRecord& record, const auto& visit) {
  std::vector<const Workload*> firsts;
  for (InputRecord& input : record.inputs) {
    for (Workload& workload : input.workloads) {
      const auto first = std::ranges::find_if(
          firsts, [&](const Workload* each) { return same_plan(*each, workload); });
      if (first != firsts.end()) {
        visit(**first, workload);
      } else if (!workload.lengths.empty()) {
        firsts.push_back(&workload);
      }
    }
  }
}

}  // namespace

bool is_part_of_band(const Region& region, const FilterbankInfo& filterbank) {
  const double channels = (region.high_hz - region.low_hz) / std::abs(filterbank.channel_step_hz);
  return channels > 0 && channels < static_cast<double>(filterbank.channels) - 0.5;
}

bool same_plan(const Workload& a, const Workload& b) {
  const auto plan = [](const Workload& each) {
    return std::tie(each.block_samples, each.sample_rate_hz, each.polarizations,
                    each.angle_range_deg, each.beam_width_deg, each.rules, each.settings);
  };
  return plan(a) == plan(b);
}

InputRecord input_record_of(const FilterbankInfo& filterbank, const RecordingOverrides& overrides) {
  const auto channels = static_cast<double>(filterbank.channels);
  const double band_hz = channels * std::abs(filterbank.channel_step_hz);
  const bool is_file = !filterbank.path.empty() && is_file_format(filterbank.format);
  return {.info = {.path = is_file ? absolute(filterbank.path) : filterbank.path,
                   .format = filterbank.format,
                   .sample_rate_hz = band_hz,
                   .center_frequency_hz = {filterbank.frequency_hz((channels - 1) / 2)},
                   .beams = {{"beam 0", filterbank.ra_deg, filterbank.dec_deg}},
                   .samples = std::llround(band_hz * filterbank.duration_s()),
                   .start_time = filterbank.start_time,
                   .beam_width_deg = overrides.beam_width_deg,
                   .source_name = filterbank.source_name,
                   .warnings = filterbank.warnings,
                   .site = filterbank.site},
          .overrides = overrides,
          .filterbank = filterbank};
}

bool is_scan_of_hit_table(const InputRecord& input, const Filterbank* filterbank) {
  if (input.info.format != hit_table_format || !input.filterbank || filterbank == nullptr)
    return false;
  FilterbankInfo said = *input.filterbank;
  said.start_time = input.info.start_time;
  return is_same_scan(said, filterbank->info());
}

std::string to_json_text(const RunRecord& record) {
  RunRecord stored = record;
  for_each_repeated_plan(stored, [](const Workload&, Workload& repeat) { repeat.lengths = {}; });
  // Names come from files, and need not be UTF-8.
  return Encoder::encode(stored).dump(1, ' ', false, Json::error_handler_t::replace);
}

std::string departures_text(const Settings& settings) { return departures(settings); }
std::string departures_text(const InputRecord& input) { return departures(input); }

Json to_json(const RecordingOverrides& overrides) {
  Json set = Encoder::encode(overrides);
  const Json defaults = Encoder::encode(RecordingOverrides{});
  for (const auto& [key, value] : defaults.items()) {
    if (set[key] == value) set.erase(key);
  }
  return set;
}

RecordingOverrides overrides_from(const Json& json) {
  RecordingOverrides overrides;
  Decoder::decode(json, overrides);
  return overrides;
}

RunRecord run_record_from_json(const std::string& text, const std::string& file) {
  require_json_limits(text, file);
  try {
    return run_record_from(Json::parse(text), file);
  } catch (const Json::exception& error) {
    refuse_damaged_result(file, error.what());
  }
}

RunRecord run_record_from(const Json& json, const std::string& file) {
  try {
    RunRecord record;
    Decoder::decode(json, record);
    for_each_repeated_plan(
        record, [](const Workload& first, Workload& repeat) { repeat.lengths = first.lengths; });
    return record;
  } catch (const Json::exception& error) {
    refuse_damaged_result(file, error.what());
  } catch (const InputError& error) {
    refuse_damaged_result(file, error.what());
  }
}

}  // namespace multibeam::io
