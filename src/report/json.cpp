#include "src/report/json.h"

#include <nettle/base64.h>

#include <algorithm>
#include <cmath>

#include "io/time.h"
#include "src/scans/pointings.h"
#include "src/sift/limits.h"

namespace multibeam::report {
namespace {

using nlohmann::json;

std::string base64(const std::vector<std::uint8_t>& bytes) {
  std::string text(BASE64_ENCODE_RAW_LENGTH(bytes.size()), '\0');
  base64_encode_raw(text.data(), bytes.size(), bytes.data());
  return text;
}

json to_json(const Interval& interval) { return json::array({interval.low, interval.high}); }

// A byte a cell: 0 for no data, and 1 to 255 evenly spaced in decibels.
json to_json(const std::optional<Spectrogram>& waterfall) {
  constexpr double lowest_db = -6;
  if (!waterfall) return nullptr;
  double highest_db = 3;
  for (const float power : waterfall->power) {
    if (std::isfinite(power)) highest_db = std::max<double>(highest_db, 10 * std::log10(power));
  }
  std::vector<std::uint8_t> levels;
  for (const float power : waterfall->power) {
    const double share = (10 * std::log10(power) - lowest_db) / (highest_db - lowest_db);
    levels.push_back(std::isfinite(power) ? 1 + std::lround(254 * std::max(share, 0.0)) : 0);
  }
  return {{"frequency_hz", to_json(waterfall->frequency_hz)},
          {"time_s", to_json(waterfall->time_s)},
          {"columns", waterfall->columns},
          {"rows", waterfall->rows},
          {"db", to_json(Interval{lowest_db, highest_db})},
          {"levels", base64(levels)}};
}

json to_json(const Curve& curve) {
  if (curve.y.empty()) return nullptr;
  json values = json::array();
  for (const double value : curve.y) values.push_back(std::round(value * 1000) / 1000);
  return {{"x", to_json(curve.x)}, {"y", values}};
}

json to_json(const io::InputRecord& input) {
  const io::RecordingInfo& info = input.info;
  json beams = json::array();
  json positions_deg = json::array();
  for (const io::Beam& beam : info.beams) {
    beams.push_back(beam.name);
    if (info.antennas > 0)
      positions_deg.push_back({beam.ra_deg.value_or(0), beam.dec_deg.value_or(0)});
  }
  json notes = input.notes;
  for (const std::string& warning : info.warnings) notes.push_back(warning);
  const auto damaged = std::ranges::count_if(input.not_searched, &io::Omission::damaged);
  json filterbank;
  if (input.filterbank) {
    filterbank = {{"rows", input.filterbank->rows},
                  {"row_s", input.filterbank->row_s},
                  {"channels", input.filterbank->channels},
                  {"channel_hz", std::abs(input.filterbank->channel_step_hz)}};
  }
  return {{"name", info.path.filename().string()},
          {"path", info.path.string()},
          {"source", info.source_name},
          {"start", info.start_time ? io::iso_text(*info.start_time) : ""},
          {"length_s", io::time_span_s(info)},
          {"sample_rate_hz", info.sample_rate_hz},
          {"beams", beams},
          {"positions_deg", positions_deg},
          {"beam_width_deg", info.beam_width_deg.value_or(0)},
          {"polarizations", info.polarizations},
          {"filterbank", filterbank},
          {"off", input.off_source},
          {"damaged_parts", damaged},
          {"notes", notes}};
}

json cell_of(const io::Column& column, const io::Candidate& row) {
  return column.text != nullptr ? json(column.text(row)) : json(column.number(row));
}

json table_of(const std::vector<io::Candidate>& candidates) {
  json table;
  for (const io::Column& column : io::candidate_layout().columns) {
    json& cells = table[std::string{column.name}] = json::array();
    for (const io::Candidate& row : candidates) cells.push_back(cell_of(column, row));
  }
  return table;
}

json survey_of(const Contents& contents) {
  const io::FrequencyMask band = sift::searched_band(contents.record);
  json caught = json::array();
  for (std::size_t flag = 0; flag < io::flag_names.size(); ++flag) {
    caught.push_back(json::array({io::flag_names.at(flag), contents.caught.at(flag)}));
  }
  json extent;
  if (!band.ranges().empty()) {
    extent = to_json(Interval{band.ranges().front().low_hz, band.ranges().back().high_hz});
  }
  return {{"band_hz", sift::width_hz(band)},
          {"extent_hz", extent},
          {"time_s", sift::searched_time_s(contents.record)},
          {"fastest_drift_hz_s", sift::fastest_drift_hz_s(contents.record)},
          {"flagged_share", contents.flagged_share},
          {"caught", caught}};
}

}  // namespace

json json_of(const Card& card) {
  json panels = json::array();
  for (const Panel& panel : card.panels) {
    panels.push_back({{"input", panel.input},
                      {"beam", panel.beam},
                      {"own", panel.own},
                      {"track_hz", panel.track_hz},
                      {"drift_hz_s", panel.drift_hz_s},
                      {"waterfall", to_json(panel.waterfall)},
                      {"as_recorded", to_json(panel.as_recorded)},
                      {"spectrum", to_json(panel.spectrum)},
                      {"why_missing", panel.waterfall ? "" : panel.why_missing}});
  }
  return {{"candidate", card.candidate},
          {"waterfall", to_json(card.waterfall)},
          {"wide", to_json(card.wide)},
          {"middle_hz", card.middle_hz},
          {"panels", panels},
          {"profile", to_json(card.profile)},
          {"fit", to_json(card.fit)},
          {"in_beams", card.in_beams},
          {"in_antennas", card.in_antennas}};
}

json json_of(const io::Candidate& row) {
  json cells;
  for (const io::Column& column : io::candidate_layout().columns)
    cells[std::string{column.name}] = cell_of(column, row);
  return cells;
}

json inputs_of(const io::RunRecord& record) {
  json inputs = json::array();
  for (const io::InputRecord& input : record.inputs) inputs.push_back(to_json(input));
  const scans::Pointings pointings{record};
  for (int number = 1; const scans::Scan& scan : pointings.scans()) {
    for (const int input : scan.inputs) inputs[input]["scan"] = number;
    ++number;
  }
  return inputs;
}

json json_of(const Contents& contents) {
  const io::RunRecord& record = contents.record;
  json data{{"title", contents.title},
            {"version", record.program_version},
            {"command", record.command},
            {"preset", record.preset},
            {"notes", record.notes},
            {"survey", survey_of(contents)},
            {"warnings", contents.warnings},
            {"total", contents.total},
            {"clean", contents.clean},
            {"significant", contents.significant},
            {"significant_below", io::significant_false_alarms},
            {"detections", contents.detections},
            {"candidates", table_of(contents.candidates)},
            {"inputs", inputs_of(record)},
            {"bands", json::array()},
            {"cards", json::array()}};
  for (const Card& card : contents.cards) data["cards"].push_back(json_of(card));
  for (const Band& band : contents.bands) {
    data["bands"].push_back({{"input", band.input},
                             {"beam", band.beam},
                             {"frequency_hz", to_json(band.frequency_hz)},
                             {"waterfall", to_json(band.waterfall)}});
  }
  return data;
}

}  // namespace multibeam::report
