#include "io/results/candidates.h"

#include <algorithm>
#include <cmath>

#include "io/input_file.h"
#include "io/results/results.h"
#include "io/results/snr.h"
#include "io/results/table.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

Column flags_column() {
  const auto get = [](const Detection& row) {
    return static_cast<const Candidate&>(row).flags.text();
  };
  const auto set = [](Detection& row, std::string_view names) {
    static_cast<Candidate&>(row).flags = flags_from_text(names);
  };
  return {.name = "flags", .type = Column::Type::text, .bytes = 104, .text = get, .set_text = set};
}

template <std::string Candidate::*member>
Column text_column(std::string_view name, std::size_t bytes,
                   std::string (*name_in)(const InputRecord&) = nullptr) {
  return {.name = name,
          .type = Column::Type::text,
          .bytes = bytes,
          .text = [](const Detection& row) { return static_cast<const Candidate&>(row).*member; },
          .set_text = [](Detection& row,
                         std::string_view text) { static_cast<Candidate&>(row).*member = text; },
          .name_in = name_in};
}

TableLayout make_layout() {
  constexpr std::size_t longest_name_bytes = 255;  // of a file, on Linux
  TableLayout layout{"candidates", {number_column<Candidate, &Candidate::rank>("rank", true)}};
  const std::vector<Column>& shared = detection_layout().columns;
  layout.columns.insert(layout.columns.end(), shared.begin(), shared.end());
  layout.columns.insert(
      layout.columns.end(),
      {number_column<Candidate, &Candidate::beams>("beams"),
       number_column<Candidate, &Candidate::detections>("detections"),
       number_column<Candidate, &Candidate::false_alarms>("false_alarms"),
       number_column<Candidate, &Candidate::significance>("significance"), flags_column(),
       number_column<Candidate, &Candidate::on_scans>("on_scans"),
       number_column<Candidate, &Candidate::barycentric_frequency_hz>("barycentric_frequency_hz"),
       number_column<Candidate, &Candidate::barycentric_drift_hz_s>("barycentric_drift_hz_s"),
       number_column<Candidate, &Candidate::flux_w_m2>("flux_w_m2"),
       number_column<Candidate, &Candidate::eirp_w>("eirp_w"),
       number_column<Candidate, &Candidate::coherent_ratio>("coherent_ratio"),
       number_column<Candidate, &Candidate::off_scans>("off_scans"),
       number_column<Candidate, &Candidate::false_events>("false_events"),
       text_column<&Candidate::id>("id", 10),
       text_column<&Candidate::source_name>("source_name", longest_name_bytes, source_name_of),
       text_column<&Candidate::file>("file", longest_name_bytes, file_name_of),
       text_column<&Candidate::reason>("reason", longest_reason_bytes)});
  return layout;
}

}  // namespace

std::string source_name_of(const InputRecord& input) {
  return printable(trim(input.info.source_name));
}

std::string file_name_of(const InputRecord& input) {
  return printable(input.info.path.filename().string());
}

std::string target_of(const InputRecord& input, int beam) {
  const bool is_formed =
      input.info.antennas > 0 && beam >= 0 && beam < std::ssize(input.info.beams);
  return is_formed ? printable(input.info.beams[beam].name) : source_name_of(input);
}

double block_duration_s(const InputRecord& input) {
  double longest_s = input.filterbank ? input.filterbank->duration_s() : 0;
  for (const Workload& workload : input.workloads) {
    longest_s =
        std::max(longest_s, static_cast<double>(workload.block_samples) / workload.sample_rate_hz);
  }
  return longest_s;
}

double searched_rate_hz(const InputRecord& input) {
  return input.workloads.empty() ? 0 : input.workloads.front().sample_rate_hz;
}

double strongest_duration_s(const Detection& row, const InputRecord& input) {
  const double block_s = block_duration_s(input);
  if (block_s == 0) return row.duration_s;
  const bool fitted = traits_of(row.kind).extent == Extent::crossing && row.profile_bins > 0;
  return std::min(row.duration_s, fitted ? 2 * row.sigma * block_s / row.profile_bins : block_s);
}

double snr_of(const Detection& row, const InputRecord& input) {
  if (std::isfinite(row.snr)) return row.snr;
  return snr_of(row, strongest_duration_s(row, input), input.info.polarizations);
}

ChannelPlace place_of(double frequency_hz, const Detection& row, const InputRecord& input) {
  if (const auto& filterbank = input.filterbank) {
    const double channel = std::max(std::round(filterbank->channel_at(frequency_hz)), 0.0);
    const auto width = static_cast<double>(filterbank->channels_per_coarse);
    if (width < 1) return {0, channel};
    return {std::floor(channel / width), std::fmod(channel, width)};
  }
  ChannelPlace place{static_cast<double>(row.channel)};
  if (row.channel < std::ssize(input.info.center_frequency_hz) && row.bandwidth_hz > 0) {
    const double low_edge_hz =
        input.info.center_frequency_hz[row.channel] - input.info.sample_rate_hz / 2;
    place.fine = std::max((frequency_hz - low_edge_hz) / row.bandwidth_hz, 0.0);
  }
  return place;
}

const TableLayout& candidate_layout() {
  static const TableLayout layout = make_layout();
  return layout;
}

const TableLayout& layout_named(std::string_view name) {
  return name == candidate_layout().name ? candidate_layout() : detection_layout();
}

bool holds_candidates(const std::filesystem::path& path) {
  return is_result(path) &&
         open_table(path, detection_layout())->facts().name == candidate_layout().name;
}

std::unique_ptr<TableReader> open_candidates(const std::filesystem::path& path) {
  if (open_table(path, detection_layout())->facts().name != candidate_layout().name) {
    refuse_file(path, "holds detections, not candidates; pass it through `multibeam sift` first");
  }
  return open_table(path, candidate_layout());
}

}  // namespace multibeam::io
