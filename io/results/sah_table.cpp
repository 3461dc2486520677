#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "io/input_file.h"
#include "io/output_file.h"
#include "io/recordings/work_unit.h"
#include "io/results/fingerprint.h"
#include "io/results/formats.h"
#include "io/tags.h"
#include "io/text.h"
#include "io/time.h"

// SETI@home's result file: the work unit's header, a record for each signal, and the best of each
// kind. A result that overflowed simply stops after its last signal.
namespace multibeam::io {
namespace {

constexpr std::string_view best_prefix = "best_";
constexpr std::size_t most_file_bytes = std::size_t{1} << 30;
constexpr double degrees_per_hour = 15;
constexpr double delays_per_lag = 2;  // <delay> counts cosine-transform bins, which are half a lag

// An autocorrelation's row holds the band's centre, which the file lets drift round the band.
double detection_frequency_hz(const Detection& row, const WorkUnitHeader& header) {
  if (row.kind != Kind::autocorr) return row.frequency_hz;
  const double width_hz = header.sample_rate_hz;
  const double lowest_hz = header.base_hz - width_hz / (2 * static_cast<double>(header.ifft_len));
  const double drifted_hz = row.start_frequency_hz + row.drift_hz_s * row.time_s;
  return drifted_hz - width_hz * std::floor((drifted_hz - lowest_hz) / width_hz);
}

std::string profile_text(const std::vector<std::uint8_t>& profile) {
  constexpr std::size_t line_width = 74;
  std::string body;
  std::size_t used = line_width;
  for (std::size_t point = 0; point < profile.size(); ++point) {
    const std::string digits = std::to_string(profile[point]);
    if (used >= line_width) {
      body += "\n    ";
      used = 4;
    }
    body += digits + (point + 1 < profile.size() ? "," : "\n  ");
    used += digits.size() + 1;
  }
  return fmt::format("  <pot length={} encoding=\"x-csv\">{}</pot>\n", body.size(), body);
}

std::string record_text(std::string_view prefix, const Detection& row,
                        const WorkUnitHeader& header) {
  std::string text = fmt::format("<{}{}>\n", prefix, name_of(row.kind));
  const auto add = [&](std::string_view tag, double value) {
    text += fmt::format("  <{0}>{1:.14g}</{0}>\n", tag, std::isnan(value) ? 0 : value + 0.0);
  };
  add("peak_power", row.power);
  add("mean_power", std::isnan(row.mean_power) ? 1 : row.mean_power);
  add("time", header.julian_date + row.time_s / seconds_per_day);
  add("ra", row.ra_deg / degrees_per_hour);
  add("decl", row.dec_deg);
  add("q_pix", 0);
  if (row.kind == Kind::autocorr) add("delay", row.delay_s * delays_per_lag);
  add("freq", row.start_frequency_hz);
  add("detection_freq", detection_frequency_hz(row, header));
  add("barycentric_freq", 0);
  add("fft_len", static_cast<double>(row.fft_length));
  add("chirp_rate", row.drift_hz_s);
  for (const char* unused : {"rfi_checked", "rfi_found", "reserved"}) add(unused, 0);
  if (row.kind == Kind::pulse || row.kind == Kind::triplet) add("period", row.period_s);
  if (row.kind == Kind::pulse) {
    add("snr", row.snr);
    add("thresh", row.thresh);
    add("score", 0);
    add("len_prof", row.profile_bins);
  }
  if (row.kind == Kind::gaussian) {
    add("sigma", row.sigma);
    add("chisqr", row.chisqr);
    add("null_chisqr", row.null_chisqr);
    add("score", 0);
    add("max_power", row.max_power);
  }
  if (!row.profile.empty()) text += profile_text(row.profile);
  const bool spaced = prefix.empty() && (row.kind == Kind::pulse || row.kind == Kind::gaussian);
  return text + fmt::format("</{}{}>\n{}", prefix, name_of(row.kind), spaced ? "\n" : "");
}

WorkUnitHeader only_header(const std::filesystem::path& path, const TableLayout& layout,
                           const RunRecord& record) {
  if (&layout != &detection_layout()) {
    refuse_file(path,
                "a .sah file cannot hold candidates; end the name in .h5, .csv, .dat or .hits");
  }
  if (record.inputs.size() == 1) {
    if (const auto& header = record.inputs.front().info.work_unit) return *header;
  }
  refuse_file(path, "a .sah file holds the result of one work unit; end the name in .h5 or .csv");
}

class SahWriter final : public TableWriter {
 public:
  SahWriter(const std::filesystem::path& path, WorkUnitHeader header, const std::string& mark,
            bool overwrite)
      : header_{std::move(header)}, file_{path, overwrite} {
    file_.write(fmt::format("<result>\n  {}\n", trim(header_.text)));
    if (!mark.empty()) file_.write(fmt::format("<!-- {} -->\n", mark));
  }

  void add(const Detection& row) override { file_.write(record_text("", row, header_)); }

  void finish(const RunRecord& record, const BestSignals& best) override {
    if (!record.overflowed) {
      for (const std::optional<Detection>& row : best) {
        if (row) file_.write(record_text(best_prefix, *row, header_));
      }
      // The version of the client whose search and file these are, which is what readers go by.
      file_.write("<setiathome_version>8.00</setiathome_version>\n</result>");
    }
    file_.commit();
  }

 private:
  WorkUnitHeader header_;
  OutputFile file_;
};

// The file does not say how long an event was watched, but its header implies it.
double watched_s(const Detection& row, const WorkUnitHeader& header) {
  if (row.kind == Kind::spike || row.kind == Kind::autocorr) return 1 / row.bandwidth_hz;
  const double block_s = static_cast<double>(header.samples) / header.sample_rate_hz;
  if (row.kind == Kind::carrier) return block_s;
  const double crossings = row.kind == Kind::gaussian ? 1 : header.settings.pulse_beams;
  return block_s * std::min(crossings * header.beam_width_deg / header.angle_range_deg, 1.0);
}

class SahReader final : public TableReader {
 public:
  explicit SahReader(const std::filesystem::path& path)
      : path_{path},
        text_{read_text_file(path, most_file_bytes)},
        header_{parse_work_unit_header(text_, path.string())} {
    const std::optional<Tag> result = find_tag(text_, "result");
    if (!result) refuse_damaged_result(path_, "<result> is missing");
    facts_ = {.format = "sah", .name = "detections", .record = record_of_header()};
    for (const Tag& tag : result->children()) {
      if (!tag.closed) refuse_damaged_result(path_, fmt::format("it ends within <{}>", tag.name));
      if (const std::optional<Kind> kind = kind_named(tag.name)) signals_.emplace_back(*kind, tag);
      if (tag.name == "setiathome_version") {
        facts_.record.program_version = "SETI@home " + printable(trim(tag.body));
      }
      if (!tag.name.starts_with(best_prefix) || tag.number("fft_len") == 0) continue;
      if (const std::optional<Kind> kind = kind_named(tag.name.substr(best_prefix.size()))) {
        facts_.best.at(index_of(*kind)) = row_of(*kind, tag);
      }
    }
    facts_.record.overflowed = !result->closed;
    if (!result->closed && std::ssize(signals_) != header_.settings.max_signals) {
      facts_.record.notes.push_back(
          fmt::format("{} stops after {} signals, which is not its header's max_signals, so it may "
                      "have been cut short",
                      path.filename().string(), signals_.size()));
    }
  }

  [[nodiscard]] const TableFacts& facts() const override { return facts_; }

  bool read(Detection& row) override {
    if (next_ == signals_.size()) return false;
    row = row_of(signals_[next_].first, signals_[next_].second);
    ++next_;
    return true;
  }

 private:
  [[nodiscard]] RunRecord record_of_header() const {
    InputRecord input{.info = work_unit_info(header_)};
    input.info.path = std::filesystem::absolute(path_).replace_filename(
        std::filesystem::path{header_.name}.filename());
    input.workloads.push_back({.settings = header_.settings,
                               .block_samples = header_.samples,
                               .sample_rate_hz = header_.sample_rate_hz,
                               .angle_range_deg = header_.angle_range_deg,
                               .beam_width_deg = header_.beam_width_deg,
                               .rules = seti_at_home_rules,
                               .blocks = 1});
    input.searched.push_back(
        {.end_s = static_cast<double>(header_.samples) / header_.sample_rate_hz,
         .low_hz = header_.center_hz - header_.sample_rate_hz / 2,
         .high_hz = header_.center_hz + header_.sample_rate_hz / 2});
    return {.program_version = "SETI@home", .settings = header_.settings, .inputs = {input}};
  }

  [[nodiscard]] Detection row_of(Kind kind, const Tag& record) const {
    const auto number = [&](std::string_view tag) {
      const std::optional<double> value = record.number(tag);
      if (value) return *value;
      refuse_damaged_result(path_, fmt::format("a <{}> has no <{}>", record.name, tag));
    };
    const auto count = [&](std::string_view tag) {
      const double value = number(tag);
      if (value >= 1 && value <= 0x1p30) return static_cast<std::int32_t>(value);
      refuse_damaged_result(path_, fmt::format("a <{}> is {}", tag, value));
    };
    Detection row{.kind = kind,
                  .time_s = (number("time") - header_.julian_date) * seconds_per_day,
                  .mjd = number("time") - julian_date_of_mjd_zero,
                  .frequency_hz = number(kind == Kind::autocorr ? "freq" : "detection_freq"),
                  .start_frequency_hz = number("freq"),
                  .drift_hz_s = number("chirp_rate"),
                  .fft_length = count("fft_len"),
                  .power = number("peak_power"),
                  .ra_deg = number("ra") * degrees_per_hour,
                  .dec_deg = number("decl"),
                  .mean_power = number("mean_power")};
    row.bandwidth_hz = header_.sample_rate_hz / static_cast<double>(row.fft_length);
    row.duration_s = watched_s(row, header_);
    row.profile = profile_of(record);
    row.score = row.power;
    if (kind == Kind::autocorr) row.delay_s = number("delay") / delays_per_lag;
    if (kind == Kind::pulse || kind == Kind::triplet) row.period_s = number("period");
    if (kind == Kind::pulse) {
      row.snr = number("snr");
      row.thresh = number("thresh");
      row.score = row.snr / row.thresh;
      row.profile_bins = count("len_prof");
    }
    if (kind == Kind::gaussian) {
      row.sigma = number("sigma");
      row.chisqr = number("chisqr");
      row.null_chisqr = number("null_chisqr");
      row.max_power = number("max_power");
      row.score = not_applicable;
      row.profile_bins = static_cast<std::int32_t>(header_.settings.gauss_pot_length);
    }
    if (std::ssize(row.profile) != row.profile_bins) row.profile.clear();
    return row;
  }

  static std::vector<std::uint8_t> profile_of(const Tag& record) {
    const std::optional<Tag> pot = record.find("pot");
    if (!pot || pot->attribute("encoding") != "x-csv") return {};
    std::vector<std::uint8_t> points;
    for (const std::string_view digits : split(pot->body, ',')) {
      std::from_chars(digits.data(), digits.data() + digits.size(), points.emplace_back());
    }
    return points;
  }

  std::filesystem::path path_;
  std::string text_;
  WorkUnitHeader header_;
  TableFacts facts_;
  std::vector<std::pair<Kind, Tag>> signals_;
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<TableWriter> create_sah_table(const std::filesystem::path& path,
                                              const TableLayout& layout, const RunRecord& record,
                                              bool overwrite) {
  return std::make_unique<SahWriter>(path, only_header(path, layout, record),
                                     fingerprint_mark(record), overwrite);
}

std::unique_ptr<TableReader> open_sah_table(const std::filesystem::path& path,
                                            const TableLayout& /*layout*/,
                                            const Folders& /*recording_folders*/) {
  return std::make_unique<SahReader>(path);
}

bool is_sah_table(const std::filesystem::path& /*path*/, std::string_view start) {
  const std::size_t header = start.find("<workunit_header>");
  return header != std::string_view::npos && start.find("<result>") < header;
}

}  // namespace multibeam::io
