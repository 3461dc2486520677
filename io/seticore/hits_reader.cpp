// A .hits file, as the carriers of a filterbank for each of its beams.
#include "io/seticore/hits_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "io/error.h"
#include "io/results/foreign_hits.h"
#include "io/results/formats.h"
#include "io/seticore/messages.h"
#include "io/site.h"
#include "io/text.h"

namespace multibeam::io {
namespace seticore {
namespace {

namespace fs = std::filesystem;

// The hits of one filterbank, by their place in the file.
using ScanHits = std::map<std::size_t, Hit>;

std::vector<ScanHits> scans_in(const MessageFile& file) {
  std::map<std::tuple<double, std::int32_t, double, double, std::int32_t, std::string>, ScanHits>
      all;
  for (std::size_t index = 0; index < file.size(); ++index) {
    Hit hit = file.hit(index, MessageFile::Values::skipped);
    const Window& window = hit.window;
    ScanHits& scan = all[{hit.start_mjd, hit.beam, window.channel_step_hz, window.row_s,
                          window.rows, window.source_name}];
    scan.emplace(index, std::move(hit));
  }
  std::vector<ScanHits> scans;
  scans.reserve(all.size());
  for (auto& [key, hits] : all) scans.push_back(std::move(hits));
  return scans;
}

FilterbankInfo described_by(const ScanHits& hits, const fs::path& path) try {
  const Hit& first = hits.begin()->second;
  FilterbankInfo info{.path = path,
                      .channel_step_hz = first.window.channel_step_hz,
                      .row_s = first.window.row_s,
                      .source_name = first.window.source_name,
                      .site = std::string{telescope_name(first.window.telescope_id)}};
  std::vector<double> edges_hz;
  for (const auto& [index, hit] : hits) {
    const double first_hz = hit.window.first_channel_hz;
    edges_hz.insert(edges_hz.end(), {hit.signal.frequency_hz, first_hz,
                                     first_hz + hit.window.channels * info.channel_step_hz});
  }
  lay_band_around(edges_hz, first.window.rows, info);
  const double first_channel = info.channel_at(first.window.first_channel_hz);
  info.first_channel_hz = info.frequency_hz(first_channel - std::round(first_channel));
  if (first.start_mjd > 0) info.start_time = time_from_mjd(first.start_mjd);
  if (!std::isnan(first.window.ra_deg))
    set_pointing(info, first.window.ra_deg / 15, first.window.dec_deg);
  return info;
} catch (const InputError& error) {
  refuse_damaged_result(path, error.what());
}

class HitsReader final : public TableReader {
 public:
  HitsReader(const fs::path& path, const Folders& folders) {
    const MessageFile file{path};
    if (file.ends_early()) {
      facts_.warnings.push_back(
          fmt::format("{}: it is cut short or damaged after hit {}", path.string(), file.size()));
    }
    facts_.record.settings.kinds = {Kind::carrier};
    facts_.record.settings.drift_ranges = {{.limit_hz_s = 0}};
    const std::vector<ScanHits> scans = scans_in(file);
    if (scans.empty()) {
      const std::string reason = path.string() + ": has no hits, so it says nothing of its scan";
      facts_.record.inputs.push_back({.info = {.path = path}, .not_searched = {{{}, reason}}});
    }
    for (const ScanHits& hits : scans) {
      FilterbankInfo info = described_by(hits, path);
      RecordingOverrides which;
      which.dataset = fmt::to_string(facts_.record.inputs.size());
      if (const auto whole = scans.size() == 1 ? find_filterbank(info, folders) : nullptr) {
        info = whole->info();
        which = {};
      }
      add(hits, info);
      facts_.record.inputs.push_back(input_record_of(info, which));
      if (const std::int32_t beam = hits.begin()->second.beam; beam > 0)
        facts_.record.inputs.back().info.beams.front().name = fmt::format("beam {}", beam);
    }
  }

  [[nodiscard]] const TableFacts& facts() const override { return facts_; }

  bool read(Detection& row) override {
    if (next_ == rows_.size()) return false;
    row = std::move(rows_[next_++]);
    return true;
  }

 private:
  void add(const ScanHits& hits, const FilterbankInfo& info) {
    double& limit_hz_s = facts_.record.settings.drift_ranges.front().limit_hz_s;
    for (const auto& [index, hit] : hits) {
      const Signal& signal = hit.signal;
      rows_.push_back(carrier_of(signal.frequency_hz - signal.drift_hz_s * info.row_s / 2,
                                 signal.drift_hz_s, signal.snr, info));
      rows_.back().input = static_cast<std::int32_t>(facts_.record.inputs.size());
      limit_hz_s = std::max(limit_hz_s, std::abs(signal.drift_hz_s));
    }
  }

  TableFacts facts_{.format = "seticore", .name = std::string{detection_layout().name}};
  std::vector<Detection> rows_;
  std::size_t next_ = 0;
};

class HitPixels final : public Filterbank {
 public:
  HitPixels(const fs::path& path, const InputRecord& input) : file_{path} {
    const std::vector<ScanHits> scans = scans_in(file_);
    const std::int64_t scan = to_integer(input.overrides.dataset.value_or("")).value_or(-1);
    if (scan < 0 || scan >= std::ssize(scans)) refuse_file(path, "is not the file that was sifted");
    info_ = described_by(scans[scan], path);
    for (const auto& [index, hit] : scans[scan]) {
      if (hit.window.channels == 0) continue;
      windows_.emplace(std::llround(info_.channel_at(hit.window.first_channel_hz)),
                       Place{index, hit.window.channels});
      widest_ = std::max<std::int64_t>(widest_, hit.window.channels);
    }
    if (windows_.empty()) refuse_file(path, "holds no pixels");
  }

  [[nodiscard]] const FilterbankInfo& info() const override { return info_; }

 private:
  struct Place {
    std::size_t message;
    std::int64_t channels;
  };

  void read_inside(const Slab& slab, float* out, std::int64_t row_stride) const override {
    for (std::int64_t row = 0; row < slab.rows; ++row)
      std::fill_n(out + row * row_stride, slab.channels, NAN);
    const std::int64_t slab_end = slab.first_channel + slab.channels;
    for (auto window = windows_.upper_bound(slab.first_channel - widest_);
         window != windows_.end() && window->first < slab_end; ++window) {
      const auto& [first, place] = *window;
      const std::int64_t begin = std::max(first, slab.first_channel);
      const std::int64_t end = std::min(first + place.channels, slab_end);
      if (begin >= end) continue;
      const Hit hit = file_.hit(place.message, MessageFile::Values::read);
      if (hit.window.channels != place.channels || hit.window.rows != info_.rows)
        refuse_file(info_.path, "has changed while it was read");
      for (std::int64_t row = 0; row < slab.rows; ++row) {
        std::copy_n(&hit.power[(slab.first_row + row) * place.channels + begin - first],
                    end - begin, out + row * row_stride + begin - slab.first_channel);
      }
    }
  }

  MessageFile file_;
  FilterbankInfo info_;
  std::multimap<std::int64_t, Place> windows_;  // by first channel
  std::int64_t widest_ = 0;
};

}  // namespace

std::unique_ptr<Filterbank> open_hit_pixels(const fs::path& path, const InputRecord& input) {
  return std::make_unique<HitPixels>(path, input);
}

}  // namespace seticore

bool is_hits_table(const std::filesystem::path& path, std::string_view /*start*/) {
  return seticore::is_hits_file(path);
}

std::unique_ptr<TableReader> open_hits_table(const std::filesystem::path& path,
                                             const TableLayout& /*layout*/,
                                             const Folders& recording_folders) {
  return std::make_unique<seticore::HitsReader>(path, recording_folders);
}

}  // namespace multibeam::io
