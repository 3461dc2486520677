#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>

#include "io/error.h"
#include "io/input_file.h"
#include "io/results/formats.h"
#include "io/text.h"

// The hit table of turboSETI or seticore, as the carriers of one filterbank.
namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_bytes = std::size_t{1} << 30;

struct Hit {
  double drift_hz_s = 0;
  double snr = 0;
  double frequency_hz = 0;  // in the middle of the first row
};

struct Table {
  std::map<std::string, std::string, std::less<>> header;
  std::vector<Hit> hits;

  [[nodiscard]] std::string text(const std::string& key) const {
    return header.contains(key) ? header.at(key) : "";
  }
  [[nodiscard]] double number(const std::string& key) const {
    const std::optional<double> value = to_number(text(key));
    if (!value) throw InputError{"its header has no number for " + key};
    return *value;
  }
};

Hit parse_hit(std::string_view line) {
  std::istringstream cells{std::string{line}};
  std::string number, drift, snr, frequency, corrected;
  if (!(cells >> number >> drift >> snr >> frequency >> corrected)) {
    throw InputError{"too few columns"};
  }
  return {parse_number(drift), parse_number(snr), parse_number(frequency) * 1e6};
}

Table parse_table(const std::string& text) {
  Table table;
  for (int number = 0; const std::string_view line : split(text, '\n')) {
    ++number;
    if (line.starts_with('#')) {
      for (const std::string_view field : split(line.substr(1), '\t')) {
        const std::size_t colon = field.find(':');
        if (colon == std::string_view::npos) continue;
        table.header.emplace(trim(field.substr(0, colon)), trim(field.substr(colon + 1)));
      }
    } else if (!line.empty()) {
      try {
        table.hits.push_back(parse_hit(line));
      } catch (const InputError& error) {
        throw InputError{fmt::format("line {}: {}", number, error.what())};
      }
    }
  }
  return table;
}

// The table does not say where its band ends, so the hits stand in for that.
FilterbankInfo described_by(const Table& table, const fs::path& path) {
  FilterbankInfo info{.path = path,
                      .format = "turboSETI hits",
                      .channel_step_hz = std::abs(table.number("DELTAF(Hz)")),
                      .row_s = table.number("DELTAT"),
                      .source_name = table.text("Source")};
  double low_hz = table.hits.empty() ? 0 : HUGE_VAL;
  double high_hz = 0;
  for (const Hit& hit : table.hits) {
    low_hz = std::min(low_hz, hit.frequency_hz);
    high_hz = std::max(high_hz, hit.frequency_hz);
  }
  const double rows = table.number("obs_length") / info.row_s;
  const double channels = std::max((high_hz - low_hz) / info.channel_step_hz + 1, 0x1p20);
  if (!(info.row_s > 0 && rows >= 0.5 &&
        channels * rows * info.row_s * info.channel_step_hz < 0x1p60 && channels * rows < 0x1p60)) {
    throw InputError{"its DELTAT, DELTAF and obs_length describe no filterbank"};
  }
  info.rows = std::llround(rows);
  info.channels = std::llround(channels);
  info.first_channel_hz = (low_hz + high_hz - (channels - 1) * info.channel_step_hz) / 2;
  if (table.number("MJD") > 0) info.start_time = time_from_mjd(table.number("MJD"));
  // seticore writes bare hours.
  const std::optional<double> ra_hours = to_number(table.text("RA"));
  const double ra_deg = ra_hours ? 15 * *ra_hours : parse_ra_deg(table.text("RA"));
  const double dec_deg = parse_angle_deg(table.text("DEC"));
  if (ra_deg != 0 || dec_deg != 0) std::tie(info.ra_deg, info.dec_deg) = std::pair{ra_deg, dec_deg};
  return info;
}

// The filterbank's own description is better, if it lies beside the table.
FilterbankInfo searched_filterbank(const Table& table, const fs::path& path) {
  const fs::path name = fs::path{table.text("File ID")}.filename();
  FilterbankInfo said = described_by(table, name.empty() ? path : path.parent_path() / name);
  if (!is_filterbank(said.path)) return said;
  const FilterbankInfo real = open_filterbank(said.path)->info();
  const bool same = real.start_time && said.start_time &&
                    std::abs(seconds_between(*real.start_time, *said.start_time)) < real.row_s;
  return same ? real : said;
}

class DatReader final : public TableReader {
 public:
  explicit DatReader(const fs::path& path) {
    const std::string text = read_text_file(path, most_bytes);
    try {
      Table table = parse_table(text);
      info_ = searched_filterbank(table, path);
      facts_.record.settings.drift_ranges = {{.limit_hz_s = table.number("max_drift_rate")}};
      hits_ = std::move(table.hits);
    } catch (const InputError& error) {
      refuse_damaged_result(path, error.what());
    }
    facts_.record.settings.kinds = {Kind::carrier};
    facts_.record.inputs = {input_record_of(info_, {})};
  }

  [[nodiscard]] const TableFacts& facts() const override { return facts_; }

  bool read(Detection& row) override {
    if (next_ == hits_.size()) return false;
    const Hit& hit = hits_[next_++];
    row.kind = Kind::carrier;
    row.polarization = summed_polarizations;
    row.duration_s = info_.duration_s();
    row.time_s = row.duration_s / 2;
    if (info_.start_time) row.mjd = to_mjd(*info_.start_time, row.time_s);
    row.drift_hz_s = hit.drift_hz_s;
    row.start_frequency_hz = hit.frequency_hz - hit.drift_hz_s * info_.row_s / 2;
    row.frequency_hz = row.start_frequency_hz + hit.drift_hz_s * row.time_s;
    row.fft_length = info_.channels_per_coarse > 0 ? info_.channels_per_coarse : info_.channels;
    row.bandwidth_hz =
        std::max(std::abs(info_.channel_step_hz), std::abs(hit.drift_hz_s) * info_.row_s);
    // As if the SNR were in deviations of the noise, in two polarisations.
    row.power = 1 + std::max(hit.snr, 0.0) / std::sqrt(2 * row.duration_s * row.bandwidth_hz);
    row.snr = hit.snr;
    row.ra_deg = info_.ra_deg.value_or(not_applicable);
    row.dec_deg = info_.dec_deg.value_or(not_applicable);
    return true;
  }

 private:
  TableFacts facts_{.format = "turboSETI", .name = std::string{detection_layout().name}};
  FilterbankInfo info_;
  std::vector<Hit> hits_;
  std::size_t next_ = 0;
};

}  // namespace

bool is_dat_table(const fs::path& /*path*/, std::string_view start) {
  return decode_text(start.substr(0, 512)).find("# File ID:") != std::string::npos;
}

std::unique_ptr<TableReader> open_dat_table(const fs::path& path, const TableLayout& /*layout*/) {
  return std::make_unique<DatReader>(path);
}

}  // namespace multibeam::io
