#include "src/cutout/tables.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "io/error.h"
#include "io/kind_table.h"
#include "io/output_file.h"
#include "io/protected_files.h"
#include "io/scratch_file.h"
#include "src/cutout/seticore_terms.h"
#include "src/cutout/track_patches.h"

namespace multibeam::cutout {
namespace {

using io::seticore::Hit;

constexpr std::int32_t margin_channels = 40;  // as seticore leaves on each side of a track
constexpr double most_pixels = 1 << 23;       // Cap'n Proto's readers refuse twice as many
constexpr int most_voltage_rows = 32;

// As if a filterbank held the row's time alone. Voltages have channels of its resolution.
PixelGrid grid_of(const io::Detection& row, const io::InputRecord& input) {
  const double duration_s = io::strongest_duration_s(row, input);
  PixelGrid grid{row.bandwidth_hz, row.time_s - duration_s / 2, 1 / row.bandwidth_hz};
  if (const auto& filterbank = input.filterbank) {
    grid = {filterbank->channel_step_hz,
            std::max(std::round(grid.start_s / filterbank->row_s), 0.0) * filterbank->row_s,
            filterbank->row_s};
  }
  grid.rows = std::max(nearest_int32(duration_s / grid.row_s), 1);
  return grid;
}

Hit bare_hit(const io::Candidate& row, const io::InputRecord& input, const PixelGrid& grid) {
  const io::RecordingInfo& info = input.info;
  const io::seticore::Signal signal = signal_of(row, input, grid);
  Hit hit{signal, window_of(input, grid, signal),
          info.start_time ? io::to_mjd(*info.start_time, grid.start_s) : 0, row.beam};
  if (info.antennas > 0 && row.beam < std::ssize(info.beams))
    hit.window.source_name = info.beams[row.beam].name;
  hit.window.ra_deg = row.ra_deg;
  hit.window.dec_deg = row.dec_deg;
  return hit;
}

// Widens its window to the track and its margins, within a coarse channel of so many. The signal's
// own channel is at `fine_hz`. False if there would be too many pixels.
bool open_window(Hit& hit, double bandwidth_hz, double fine_hz, double coarse_width) {
  io::seticore::Window& window = hit.window;
  const double fine = hit.signal.fine_channel;
  const double last =
      fine + hit.signal.drift_hz_s * (window.rows - 1) * window.row_s / window.channel_step_hz;
  const double margin =
      margin_channels + std::floor(bandwidth_hz / std::abs(window.channel_step_hz) / 2);
  const double begin = std::max(std::floor(std::min(fine, last)) - margin, 0.0);
  const double end = std::min(std::ceil(std::max(fine, last)) + margin + 1, coarse_width);
  if (!(end > begin && (end - begin) * window.rows <= most_pixels)) return false;
  window.first_fine_channel = nearest_int32(begin);
  window.channels = nearest_int32(end - begin);
  window.first_channel_hz = fine_hz + (begin - fine) * window.channel_step_hz;
  return true;
}

// The file's own pixels. Throws InputError if they are damaged.
Hit hit_in_power(const io::Candidate& row, const io::InputRecord& input,
                 const io::Filterbank& filterbank) {
  const io::FilterbankInfo& info = filterbank.info();
  const PixelGrid grid = grid_of(row, input);
  // A table of hits has told less of its filterbank than the file does.
  const io::InputRecord whole{.info = input.info, .filterbank = info};
  Hit hit = bare_hit(row, whole, {info.channel_step_hz, grid.start_s, grid.row_s, grid.rows});
  const std::int64_t width =
      info.channels_per_coarse > 0 ? info.channels_per_coarse : info.channels;
  const std::int64_t origin = hit.signal.coarse_channel * width;
  const std::int64_t first_row = std::llround(grid.start_s / grid.row_s);
  if (origin + width <= info.channels && first_row + grid.rows <= info.rows &&
      open_window(hit, row.bandwidth_hz,
                  info.frequency_hz(static_cast<double>(origin + hit.signal.fine_channel)),
                  static_cast<double>(width))) {
    hit.power = filterbank.read(
        {origin + hit.window.first_fine_channel, hit.window.channels, first_row, grid.rows});
  }
  return hit;
}

// Spectra are taken with the drift out, so that a fast tone is not smeared, and then put back on
// the track.
Hit hit_in_voltages(const io::Candidate& row, const io::InputRecord& input,
                    const Spectrogram& spectra, const StraightTrack& track) {
  const Spectrogram picture = shrunk(spectra, spectra.columns, most_voltage_rows);
  const double step_hz = row.bandwidth_hz;
  Hit hit =
      bare_hit(row, input,
               {step_hz, picture.time_s.low, picture.time_s.width() / picture.rows, picture.rows});
  const io::seticore::Window& window = hit.window;
  const double low_edge_hz =
      input.info.center_frequency_hz[row.channel] - input.info.sample_rate_hz / 2;
  const double fine_hz =
      low_edge_hz + std::round((hit.signal.frequency_hz - low_edge_hz) / step_hz) * step_hz;
  if (!open_window(hit, step_hz, fine_hz, HUGE_VAL)) return hit;
  for (int at = 0; at < picture.rows; ++at) {
    for (int channel = 0; channel < window.channels; ++channel) {
      const double offset_hz =
          window.first_channel_hz + channel * step_hz - track.at(picture.row_time_s(at));
      const double column =
          std::floor((offset_hz - picture.frequency_hz.low) / picture.column_hz());
      const bool is_there = column >= 0 && column < picture.columns;
      const float power = is_there ? picture.at(at, static_cast<int>(column)) : no_data;
      hit.power.push_back(std::isnan(power) ? 1 : power);  // as noise, since viewers sum them
    }
  }
  return hit;
}

class HitsWriter final : public io::TableWriter {
 public:
  HitsWriter(const std::filesystem::path& path, const io::TableLayout& layout, io::RunRecord record,
             bool overwrite, PixelSources sources)
      : file_{path, overwrite},
        record_{std::move(record)},
        of_candidates_{&layout == &io::candidate_layout()},
        warn_{std::move(sources.warn)},
        files_{record_, std::move(sources.folders), "pixels", std::move(sources.arrays),
               sources.hardware} {}

  void add(const io::Detection& row) override {
    constexpr std::size_t most_rows = 1 << 15;  // that share one reading of the recordings
    if (!io::traits_of(row.kind).has_frequency) return;
    static_cast<io::Detection&>(rows_.emplace_back()) = row;
    if (of_candidates_)
      rows_.back().coherent_ratio = static_cast<const io::Candidate&>(row).coherent_ratio;
    if (rows_.size() == most_rows) write_rows();
  }

  void finish(const io::RunRecord& /*record*/, const io::BestSignals& /*best*/) override {
    write_rows();
    for (const std::string& warning : files_.warnings()) warn_(warning);
    file_.commit();
  }

 private:
  [[nodiscard]] const io::InputRecord& input_of(const io::Detection& row) const {
    static const io::InputRecord unknown;
    return row.input < std::ssize(record_.inputs) ? record_.inputs[row.input] : unknown;
  }

  [[nodiscard]] PatchRequest request_for(const io::Detection& row) const {
    const io::InputRecord& input = input_of(row);
    const double duration_s = io::strongest_duration_s(row, input);
    return {.input = row.input,
            .beam = row.beam,
            .sky = {.track = {row.time_s, row.frequency_hz, row.drift_hz_s},
                    .time_s = {row.time_s - duration_s / 2, row.time_s + duration_s / 2},
                    .bin_hz = row.bandwidth_hz,
                    .half_width_hz = (margin_channels + 2) * row.bandwidth_hz +
                                     std::abs(row.drift_hz_s) * duration_s},
            .channel = input.filterbank ? 0 : row.channel};
  }

  // Pixels come in the recordings' order, and wait on disk for their turn.
  void write_rows() {
    const io::ScratchFile waiting{absolute(file_.temporary_path()).parent_path(),
                                  "make room there"};
    std::atomic<std::int64_t> waiting_bytes = 0;
    std::vector<std::pair<std::int64_t, std::size_t>> places(rows_.size());
    std::vector<PatchRequest> requests;
    for (const io::Candidate& row : record_.inputs.empty() ? std::span<io::Candidate>{} : rows_)
      requests.push_back(request_for(row));
    cut_patches(requests, files_, {}, [&](std::size_t index, const Patch& patch) {
      const io::Candidate& row = rows_[index];
      const SpectrogramRequest& sky = requests[index].sky;
      try {
        const std::string message = message_of(
            patch.filterbank != nullptr
                ? hit_in_power(row, input_of(row), *patch.filterbank)
                : hit_in_voltages(row, input_of(row), patch.spectrogram(sky), sky.track));
        places[index] = {waiting_bytes.fetch_add(std::ssize(message)), message.size()};
        waiting.write(places[index].first, std::as_bytes(std::span{message}));
      } catch (const io::InputError&) {  // NOLINT(bugprone-empty-catch): the search has named it
      }
    });
    for (auto place = places.begin(); const io::Candidate& row : std::exchange(rows_, {})) {
      const auto [offset, bytes] = *place++;
      std::string message(bytes, '\0');
      waiting.read(offset, std::as_writable_bytes(std::span{message}));
      const io::InputRecord& input = input_of(row);
      file_.write(bytes > 0 ? message : message_of(bare_hit(row, input, grid_of(row, input))));
    }
  }

  io::OutputFile file_;
  io::RunRecord record_;
  bool of_candidates_;
  std::function<void(const std::string&)> warn_;
  InputFiles files_;
  std::vector<io::Candidate> rows_;
};

}  // namespace

std::unique_ptr<io::TableWriter> create_table(const std::filesystem::path& path,
                                              const io::TableLayout& layout,
                                              const io::RunRecord& record, bool overwrite,
                                              PixelSources sources) {
  if (!io::seticore::is_hits_file(path)) return io::create_table(path, layout, record, overwrite);
  io::ProtectedFiles named;
  named.add(record);
  return std::make_unique<HitsWriter>(path, layout, record, overwrite, std::move(sources));
}

}  // namespace multibeam::cutout
