#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/kind_table.h"
#include "io/output_file.h"
#include "io/results/candidates.h"
#include "io/results/fingerprint.h"
#include "io/results/formats.h"
#include "io/time.h"

// turboSETI's hit table. Its reader goes by position: nine lines of header, whose values follow the
// last colon of each tab-separated field, and then twelve fields a line.
namespace multibeam::io {
namespace {

std::string header_word(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return letter == ':' || letter < ' ' || letter > '~'; }, '_');
  return text.empty() ? "unknown" : text;
}

// As "17h10m03.984s" or "12d10m58.800s".
std::string sexagesimal(double value, char unit) {
  const std::int64_t ms = std::llround(std::abs(value) * 3'600'000);
  return fmt::format("{}{}{}{:02}m{:06.3f}s", value < 0 ? "-" : "", ms / 3'600'000, unit,
                     ms / 60'000 % 60, static_cast<double>(ms % 60'000) / 1000);
}

// The first input that was searched on source. It stands for the observation.
InputRecord observation(const RunRecord& record) {
  const auto found = std::ranges::find_if(record.inputs, [](const InputRecord& input) {
    return input.info.sample_rate_hz > 0 && !input.off_source;
  });
  return found == record.inputs.end() ? InputRecord{} : *found;
}

std::string header_text(const RunRecord& record) {
  const InputRecord input = observation(record);
  const RecordingInfo& info = input.info;
  const Settings& settings =
      input.workloads.empty() ? record.settings : input.workloads[0].settings;
  const double rate_hz =
      input.workloads.empty() ? info.sample_rate_hz : input.workloads[0].sample_rate_hz;
  const double bin_hz =
      settings.fft_lengths.empty() ? 0 : rate_hz / static_cast<double>(settings.fft_lengths.back());
  double max_drift_hz_s = 0;
  for (const DriftRange& range : settings.drift_ranges) {
    max_drift_hz_s = std::max(max_drift_hz_s, range.limit_hz_s);
  }
  const double length_s = info.sample_rate_hz > 0 && !info.segments.empty() ? time_span_s(info) : 0;
  const double row_s = input.filterbank ? input.filterbank->row_s : bin_hz > 0 ? 1 / bin_hz : 0;
  const double step_hz = input.filterbank ? input.filterbank->channel_step_hz : bin_hz;
  const Beam beam = info.beams.empty() ? Beam{} : info.beams.front();
  return fmt::format(
      "# -------------------------- o --------------------------\n"
      "# File ID: {}\n"
      "# -------------------------- o --------------------------\n"
      "# Source:{}\n"
      "# MJD: {:18.12f}\tRA: {}\tDEC: {}\n"
      "# DELTAT: {:10.6f}\tDELTAF(Hz): {:10.6f}\tmax_drift_rate: {:10.6f}\tobs_length: {:10.6f}\n"
      "# --------------------------{}\n"
      "# Top_Hit_# \tDrift_Rate \tSNR \tUncorrected_Frequency \tCorrected_Frequency \tIndex \t"
      "freq_start \tfreq_end \tSEFD \tSEFD_freq \tCoarse_Channel_Number \tFull_number_of_hits \t\n"
      "# --------------------------\n",
      header_word(info.path.filename().string()), header_word(info.source_name),
      info.start_time ? to_mjd(*info.start_time) : 0,
      sexagesimal(beam.ra_deg.value_or(0) / 15, 'h'), sexagesimal(beam.dec_deg.value_or(0), 'd'),
      row_s, step_hz, max_drift_hz_s, length_s,
      settings.kinds.contains(Kind::autocorr) && !input.filterbank
          ? " autocorrelations are left out"
          : "");
}

class DatWriter final : public TableWriter {
 public:
  DatWriter(const std::filesystem::path& path, const TableLayout& layout, const RunRecord& record,
            bool overwrite)
      : file_{path, overwrite},
        inputs_{record.inputs},
        start_{observation(record).info.start_time} {
    for (const Column& column : layout.columns) {
      if (column.name == "merged" || column.name == "detections") count_ = &column;
    }
    // Readers count the lines of the header, so the mark goes at the end of its last rule.
    std::string header = header_text(record);
    if (const std::string mark = fingerprint_mark(record); !mark.empty()) {
      header.insert(header.size() - 1, " " + mark);
    }
    file_.write(header);
  }

  void add(const Detection& row) override {
    if (!traits_of(row.kind).has_frequency) return;
    static const InputRecord unknown;
    const InputRecord& input =
        static_cast<std::size_t>(row.input) < inputs_.size() ? inputs_[row.input] : unknown;
    // For a filterbank, turboSETI gives the frequency in the middle of the first row.
    const double first_s = input.filterbank ? input.filterbank->row_s / 2 : 0;
    const double start_hz =
        row.start_frequency_hz + row.drift_hz_s * (first_s - carried_back_s(input));
    const double half_window_hz = std::abs(row.drift_hz_s) * row.duration_s + row.bandwidth_hz;
    const double snr = snr_of(row, input);
    const ChannelPlace place = place_of(
        input.filterbank ? row.start_frequency_hz + row.drift_hz_s * first_s : row.frequency_hz,
        row, input);
    // turboSETI's own six decimals of MHz would round to 1 Hz, which is many of our bins.
    file_.write(fmt::format(
        "{:06}\t{:10.6f}\t{:10.6f}\t{:17.9f}\t{:17.9f}\t{:.0f}\t{:17.9f}\t{:17.9f}\t0.0\t"
        "      0.000000\t{:.0f}\t{:.0f}\t\n",
        ++hits_, row.drift_hz_s, std::isfinite(snr) ? snr : row.power, start_hz / 1e6,
        start_hz / 1e6, place.fine, (start_hz - half_window_hz) / 1e6,
        (start_hz + half_window_hz) / 1e6, place.coarse, count_->number(row)));
  }

  void finish(const RunRecord& /*record*/, const BestSignals& /*best*/) override { file_.commit(); }

 private:
  // A drift holds through a cadence, but not from one observation to the next.
  [[nodiscard]] double carried_back_s(const InputRecord& input) const {
    constexpr double longest_cadence_s = 3600;
    if (!start_ || !input.info.start_time) return 0;
    const double late_s = seconds_between(*start_, *input.info.start_time);
    return std::abs(late_s) <= longest_cadence_s ? late_s : 0;
  }

  OutputFile file_;
  std::vector<InputRecord> inputs_;
  std::optional<UtcTime> start_;  // the header's MJD
  const Column* count_ = nullptr;
  std::int64_t hits_ = 0;
};

}  // namespace

std::unique_ptr<TableWriter> create_dat_table(const std::filesystem::path& path,
                                              const TableLayout& layout, const RunRecord& record,
                                              bool overwrite) {
  return std::make_unique<DatWriter>(path, layout, record, overwrite);
}

}  // namespace multibeam::io
