// The hit table of turboSETI, seticore or BLISS, as the carriers of its filterbanks.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "io/error.h"
#include "io/input_file.h"
#include "io/results/dat_text.h"
#include "io/results/foreign_hits.h"
#include "io/results/formats.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_dat_bytes = std::size_t{1} << 30;

bool is_from_old_turbo_seti(const DatScan& scan) { return !scan.header.contains("obs_length"); }

// Old turboSETI gives no length, but its drifts are multiples of one channel in the whole scan.
std::optional<double> rows_that_fit_drifts(const DatScan& scan) {
  constexpr double usual_scan_s = 300;  // Breakthrough Listen's
  const double usual = std::max(std::floor(usual_scan_s / scan.number("DELTAT")), 1.0);
  const double step_hz_s = std::abs(scan.number("DELTAF(Hz)")) / scan.number("DELTAT");
  constexpr int most_rows = 1024;
  constexpr std::size_t enough_drifts = 8;  // fewer may all fall on a coarser step by chance
  std::set<double> drifts;
  for (const DatHit& hit : scan.hits) drifts.insert(std::abs(hit.drift_hz_s));
  drifts.erase(0);
  const auto fits = [&](double rows) {
    return std::ranges::all_of(drifts, [&](double drift) {
      // Each number has six decimals.
      return std::abs(std::remainder(drift, step_hz_s / rows)) < 1e-6 * (1 + drift);
    });
  };
  if (drifts.empty()) return {};
  if (drifts.size() < enough_drifts && fits(usual)) return usual;
  for (int rows = 2; rows <= most_rows; ++rows) {
    if (fits(rows)) return rows;
  }
  return {};
}

double rows_of(const DatScan& scan, FilterbankInfo& info) {
  if (!is_from_old_turbo_seti(scan)) return scan.number("obs_length") / info.row_s;
  if (const auto rows = rows_that_fit_drifts(scan)) return *rows;
  info.warnings.emplace_back(
      "the table does not show its scan's length, so each hit stands for the first row alone; "
      "its filterbank would tell, from `recording_folders`");
  return 1;
}

void read_pointing(const DatScan& scan, FilterbankInfo& info) {
  std::string ra = scan.text("RA");
  if (ra.ends_with("ss")) ra.pop_back();                   // BLISS
  const std::optional<double> bare_hours = to_number(ra);  // seticore
  set_pointing(info, bare_hours ? *bare_hours : parse_ra_deg(ra) / 15,
               parse_angle_deg(scan.text("DEC")));
}

FilterbankInfo described_by(const DatScan& scan, const fs::path& path) {
  FilterbankInfo info{.path = path,
                      .channel_step_hz = std::abs(scan.number("DELTAF(Hz)")),
                      .row_s = scan.number("DELTAT"),
                      .source_name = scan.text("Source")};
  std::vector<double> frequencies_hz(scan.hits.size());
  std::ranges::transform(scan.hits, frequencies_hz.begin(), &DatHit::frequency_hz);
  lay_band_around(frequencies_hz, rows_of(scan, info), info);
  if (scan.number("MJD") > 0) info.start_time = time_from_mjd(scan.number("MJD"));
  read_pointing(scan, info);
  return info;
}

// seticore gives the table's own name, and BLISS may give none.
fs::path filterbank_name(const DatScan& scan, const fs::path& table) {
  const std::string id = scan.text("File ID");
  fs::path name = id.empty() || id == "n/a" ? table.filename() : fs::path{id}.filename();
  if (name == table.filename() || name.extension() == ".dat") name.replace_extension(".h5");
  return name;
}

// BLISS gives a track's middle as its frequency, and its ends as freq_start and freq_end. For the
// other programs those two are a window around the track's start.
bool gives_ends_of_tracks(const DatScan& scan, const FilterbankInfo& info) {
  constexpr double rounding_hz = 2;
  const auto sweep_hz = [&](const DatHit& hit) { return hit.drift_hz_s * info.duration_s(); };
  const auto moves = [&](const DatHit& hit) { return std::abs(sweep_hz(hit)) > 4 * rounding_hz; };
  const auto spans_its_sweep = [&](const DatHit& hit) {
    return std::abs(hit.freq_end_hz - hit.freq_start_hz - sweep_hz(hit)) <
           rounding_hz + std::abs(hit.drift_hz_s) * info.row_s;
  };
  return std::ranges::any_of(scan.hits, moves) && std::ranges::all_of(scan.hits, spans_its_sweep);
}

// From 2018 to 2020, turboSETI gave drifts the wrong sign where frequency falls with the channel.
// Its other releases negate them there, which shows in a drift of -0.
std::optional<bool> reversed_by_zeros(const DatScan& scan) {
  if (std::ranges::count(scan.hits, 0.0, &DatHit::drift_hz_s) == 0) return std::nullopt;
  const auto negated = [](const DatHit& hit) {
    return hit.drift_hz_s == 0 && std::signbit(hit.drift_hz_s);
  };
  if (std::ranges::any_of(scan.hits, negated)) return false;
  // Drifts that lie off turboSETI's steps were written by some other program.
  return rows_that_fit_drifts(scan) ? std::optional{true} : std::nullopt;
}

// The strongest hits are followed both ways in the power.
std::optional<bool> reversed_in_power(std::vector<DatHit> hits, const Filterbank& filterbank) {
  constexpr std::size_t most_tried = 16;
  constexpr std::int64_t most_rows = 64;
  const FilterbankInfo& info = filterbank.info();
  std::erase_if(hits, [&](const DatHit& hit) {
    return std::abs(hit.drift_hz_s * info.duration_s()) < 4 * std::abs(info.channel_step_hz);
  });
  std::ranges::stable_sort(hits, std::greater{}, &DatHit::snr);
  hits.resize(std::min(hits.size(), most_tried));
  const auto power_at = [&](double frequency_hz, std::int64_t row) {
    const double channel = std::round(info.channel_at(frequency_hz));
    if (!(channel >= 1 && channel + 1 < static_cast<double>(info.channels))) return NAN;
    try {
      return std::ranges::max(filterbank.read({std::llround(channel) - 1, 3, row, 1}));
    } catch (const InputError&) {
      return NAN;  // the damage is not the table's
    }
  };
  int votes = 0;
  for (const DatHit& hit : hits) {
    double excess = 0;
    for (std::int64_t row = 1; row < info.rows; row += info.rows / most_rows + 1) {
      const double moved_hz = hit.drift_hz_s * info.row_s * static_cast<double>(row);
      const double more =
          power_at(hit.frequency_hz - moved_hz, row) - power_at(hit.frequency_hz + moved_hz, row);
      if (std::isfinite(more)) excess += more;
    }
    votes += (excess > 0 ? 1 : 0) - (excess < 0 ? 1 : 0);
  }
  return votes == 0 ? std::nullopt : std::optional{votes > 0};
}

class DatReader final : public TableReader {
 public:
  DatReader(const fs::path& path, const Folders& folders) {
    const std::string text = read_text_file(path, most_dat_bytes);
    facts_.record.settings.kinds = {Kind::carrier};
    facts_.record.settings.drift_ranges = {{.limit_hz_s = 0}};
    try {
      for (DatScan& scan : parse_dat_text(text)) add(std::move(scan), path, folders);
    } catch (const InputError& error) {
      refuse_damaged_result(path, error.what());
    }
  }

  [[nodiscard]] const TableFacts& facts() const override { return facts_; }

  bool read(Detection& row) override {
    for (; input_ < scans_.size(); ++input_, next_ = 0) {
      const Scan& scan = scans_[input_];
      if (next_ == scan.hits.size()) continue;
      const DatHit& hit = scan.hits[next_++];
      // turboSETI's frequency is for the middle of the first row.
      const double start_hz = scan.has_track_ends
                                  ? hit.freq_start_hz
                                  : hit.frequency_hz - hit.drift_hz_s * scan.info.row_s / 2;
      row = carrier_of(start_hz, hit.drift_hz_s, hit.snr, scan.info);
      row.input = static_cast<std::int32_t>(input_);
      return true;
    }
    return false;
  }

 private:
  struct Scan {
    FilterbankInfo info;
    bool has_track_ends = false;
    std::vector<DatHit> hits;
  };

  void add(DatScan scan, const fs::path& path, const Folders& folders) {
    FilterbankInfo info = described_by(scan, path.parent_path() / filterbank_name(scan, path));
    const bool has_track_ends = gives_ends_of_tracks(scan, info);
    const std::unique_ptr<Filterbank> filterbank = find_filterbank(info, folders);
    if (filterbank) info = filterbank->info();
    if (is_from_old_turbo_seti(scan) && scan.number("DELTAF(Hz)") < 0 &&
        std::ranges::any_of(scan.hits, &DatHit::drift_hz_s)) {
      std::optional<bool> reversed;
      if (filterbank) reversed = reversed_in_power(scan.hits, *filterbank);
      if (!reversed) reversed = reversed_by_zeros(scan);
      if (!reversed) {
        info.warnings.emplace_back(
            "the sign of its drifts is not known, as some turboSETI releases of its age reverse "
            "it; they are as written, unless a filterbank in `recording_folders` shows otherwise");
      } else if (*reversed) {
        for (DatHit& hit : scan.hits) hit.drift_hz_s = 0 - hit.drift_hz_s;
        facts_.record.notes.push_back(path.filename().string() +
                                      ": its drifts had the wrong sign, and were reversed");
      }
    }
    for (const std::string& warning : info.warnings) {
      facts_.warnings.push_back(path.string() + ": " + warning);
    }
    double& limit_hz_s = facts_.record.settings.drift_ranges.front().limit_hz_s;
    const std::optional<double> stated_hz_s = to_number(scan.text("max_drift_rate"));
    limit_hz_s = std::max(limit_hz_s, stated_hz_s.value_or(0));
    for (const DatHit& hit : scan.hits) {
      if (!stated_hz_s) limit_hz_s = std::max(limit_hz_s, std::abs(hit.drift_hz_s));
    }
    facts_.record.inputs.push_back(input_record_of(info, {}));
    scans_.push_back({std::move(info), has_track_ends, std::move(scan.hits)});
  }

  TableFacts facts_{.format = "turboSETI", .name = std::string{detection_layout().name}};
  std::vector<Scan> scans_;
  std::size_t input_ = 0;
  std::size_t next_ = 0;
};

}  // namespace

bool is_dat_table(const fs::path& /*path*/, std::string_view start) {
  return decode_text(start.substr(0, 512)).find("# File ID:") != std::string::npos;
}

std::unique_ptr<TableReader> open_dat_table(const fs::path& path, const TableLayout& /*layout*/,
                                            const Folders& recording_folders) {
  return std::make_unique<DatReader>(path, recording_folders);
}

}  // namespace multibeam::io
