#include "io/recordings/digital_rf_channel.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <map>

#include "io/error.h"
#include "io/hdf5/links.h"
#include "io/recordings/format.h"
#include "io/recordings/frames.h"
#include "io/recordings/hdf5_samples.h"
#include "io/recordings/runs.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t last_index = std::int64_t{1} << 62;

// One rf@ file.
struct SampleFile {
  hdf5::File file;
  hdf5::Dataset data;
  Hdf5SampleType element;
  std::int64_t rows;
};

// Rows of one file with consecutive global indices.
struct Run {
  std::int64_t sample_start = 0;
  std::int64_t index = 0;
  std::int64_t rows = 0;
  std::size_t file = 0;
  std::int64_t first_row = 0;
};

// Rows that were never written hold the lowest value of an integer type, in every component. A
// clipped sample has it too, but not in every subchannel at once. Floats hold NaN already.
void mark_unwritten(const SampleType& type, std::span<const std::byte> stored,
                    std::size_t subchannels, std::span<Sample> out) {
  if (type.number == SampleType::Number::floating) return;
  const float lowest = -std::ldexp(1.0F, 8 * type.component_bytes - 1);
  std::vector<std::byte> fill(type.bytes() * subchannels);
  for (std::size_t at = 0; at < fill.size() && type.number == SampleType::Number::signed_integer;
       at += type.component_bytes) {
    fill[type.big_endian ? at : at + type.component_bytes - 1] = std::byte{0x80};
  }
  for (std::size_t first = 0; first < out.size(); first += subchannels) {
    if (out[first].real() == lowest &&
        std::memcmp(&stored[first * type.bytes()], fill.data(), fill.size()) == 0) {
      std::ranges::fill(out.subspan(first, subchannels), missing_sample);
    }
  }
}

class Channel : public Recording {
 public:
  Channel(const fs::path& path, const fs::path& folder, const hdf5::Object& properties,
          std::vector<DatedFile> files, const RecordingOverrides& overrides)
      : files_{std::move(files)},
        allow_outside_links_{overrides.allow_outside_links},
        rate_{RationalRate::of(properties)},
        subchannels_{properties.integer_attribute("num_subchannels").value_or(1)},
        component_bytes_{properties.integer_attribute("H5Tget_size")},
        file_cadence_ms_{std::clamp<std::int64_t>(
            properties.integer_attribute("file_cadence_millisecs").value_or(1000), 1, last_index)},
        has_fill_{properties.integer_attribute("is_continuous") != 0},
        info_{.path = path,
              .format = "Digital RF",
              .sample_rate_hz = rate_.hz(),
              .beams = {Beam{}},
              .real_valued = properties.integer_attribute("is_complex") == 0} {
    require_dimensions(path, 1, 1, subchannels_);
    info_.center_frequency_hz.resize(subchannels_);
    for (std::size_t file = 0; file < files_.size(); ++file) list_runs(file);
    if (!damage_.empty() && damage_.size() == files_.size())
      throw InputError{damage_.begin()->second};
    if (!damage_.empty()) {
      info_.warnings.push_back(fmt::format("{} of its {} files cannot be read; the first is {}",
                                           damage_.size(), files_.size(), damage_.begin()->second));
    }
    if (runs_.empty()) return;
    info_.start_time = rate_.time_of(runs_.front().index);
    make_segments(tunings_in(folder, overrides));
  }

  [[nodiscard]] const RecordingInfo& info() const override { return info_; }

  // Frames are floats, which can mark what the recorder did not write.
  [[nodiscard]] FrameLayout frame_layout() const override {
    return {.channels = static_cast<int>(subchannels_),
            .reader_bytes = 2 * hdf5::chunk_cache_bytes};
  }

  Missing read_frames(const StreamGroup& /*group*/, std::int64_t first, std::int64_t frames,
                      std::byte* out) override {
    const std::span<Sample> samples(reinterpret_cast<Sample*>(out), frames * subchannels_);
    for_each_run(runs_, first, frames, [&](const Run& run, auto skipped, auto done, auto count) {
      if (damage_.contains(run.file)) throw InputError{damage_.at(run.file)};
      if (!open_ || open_file_ != run.file) {
        open_ = std::make_unique<SampleFile>(open_file(run.file));
        open_file_ = run.file;
      }
      read_rows(*open_, run.first_row + skipped,
                samples.subspan(done * subchannels_, count * subchannels_));
    });
    return {};
  }

 private:
  // Real folders exist that mix two recordings, so each file is held to the properties.
  [[nodiscard]] SampleFile open_file(std::size_t index) const {
    const fs::path& path = files_[index].path;
    auto file = hdf5::File::open(path, allow_outside_links_);
    hdf5::Dataset data = file.dataset("rf_data");
    auto element = Hdf5SampleType::of(data);
    const std::vector<std::int64_t> shape = data.shape();
    if (!element || element->type().is_complex == info_.real_valued ||
        element->type().component_bytes !=
            component_bytes_.value_or(element->type().component_bytes) ||
        shape.size() != 2 || shape[1] != subchannels_) {
      refuse_file(path,
                  "differs from its channel in sample type or shape; move it out of the folder");
    }
    return {std::move(file), std::move(data), std::move(*element), shape[0]};
  }

  // The index has rows of (global index, row of the data).
  [[nodiscard]] std::vector<Run> runs_in(std::size_t file) const {
    const SampleFile opened = open_file(file);
    const bool has_rate = opened.data.has_attribute("sample_rate_numerator");
    if (has_rate && RationalRate::of(opened.data).hz() != rate_.hz()) {
      refuse_file(files_[file].path,
                  "differs from its channel in sample rate; move it out of the folder");
    }
    const std::vector<std::int64_t> table = opened.file.dataset("rf_data_index").integers();
    std::vector<Run> runs;
    std::int64_t free_index = end_index();
    for (std::size_t i = 0; i + 1 < table.size(); i += 2) {
      const std::int64_t end_row = i + 3 < table.size() ? table[i + 3] : opened.rows;
      if (table[i] < free_index || table[i] >= last_index || table[i + 1] < 0 ||
          table[i + 1] > end_row || end_row > opened.rows) {
        refuse_file(files_[file].path, "has an index that is out of order; restore it from a copy");
      }
      const Run run{.index = table[i],
                    .rows = end_row - table[i + 1],
                    .file = file,
                    .first_row = table[i + 1]};
      if (!runs.empty() && run.index == free_index) {
        runs.back().rows += run.rows;
      } else if (run.rows > 0) {
        runs.push_back(run);
      } else {
        continue;
      }
      free_index = run.index + run.rows;
    }
    return runs;
  }

  // A file that cannot be read takes up the time that its name and the cadence give it.
  void list_runs(std::size_t file) {
    std::vector<Run> runs;
    try {
      runs = runs_in(file);
    } catch (const InputError& error) {
      damage_[file] = error.what();
      std::int64_t end_ms = files_[file].unix_ms + file_cadence_ms_;
      if (file + 1 < files_.size()) end_ms = std::min(end_ms, files_[file + 1].unix_ms);
      const std::int64_t begin =
          std::max(rate_.index_at(files_[file].unix_ms, millisecond_clock), end_index());
      const std::int64_t end = rate_.index_at(end_ms, millisecond_clock);
      if (end > begin) runs.push_back({.index = begin, .rows = end - begin, .file = file});
    }
    for (Run& run : runs) {
      run.sample_start = info_.samples;
      info_.samples += run.rows;
      runs_.push_back(run);
    }
  }

  [[nodiscard]] std::int64_t end_index() const {
    return runs_.empty() ? 0 : runs_.back().index + runs_.back().rows;
  }

  std::vector<Tuning> tunings_in(const fs::path& folder, const RecordingOverrides& overrides) {
    try {
      std::vector<Tuning> tunings =
          read_tunings(folder, rate_, runs_.front().index, end_index(), overrides, info_);
      for (Tuning& tuning : tunings) {
        if (tuning.center_hz.size() == 1)
          tuning.center_hz.assign(subchannels_, double{tuning.center_hz[0]});
        if (std::ssize(tuning.center_hz) != subchannels_) {
          refuse_file(folder,
                      fmt::format("its metadata give {} centre frequencies for {} subchannels",
                                  tuning.center_hz.size(), subchannels_));
        }
        for (std::int64_t i = 0; i < subchannels_; ++i) {
          const double shift_hz = tuning.center_hz[0] - tunings[0].center_hz[0];
          if (std::abs(tuning.center_hz[i] - tunings[0].center_hz[i] - shift_hz) > 1e-3) {
            refuse_file(folder,
                        "its subchannels are retuned by different amounts, so split its files at "
                        "the retune");
          }
        }
      }
      return tunings;
    } catch (const InputError& error) {
      if (overrides.center_frequency_hz) return {};
      throw InputError{fmt::format("{}; or do without the metadata by giving `center_frequency_hz`",
                                   error.what())};
    }
  }

  // A segment starts at each gap, each retune, and each edge of a damaged file.
  void make_segments(const std::vector<Tuning>& tunings) {
    if (!tunings.empty()) info_.center_frequency_hz = tunings[0].center_hz;
    std::size_t next_tuning = 1;
    double offset_hz = 0;
    const auto start_segment = [&](const Run& run, std::int64_t index) {
      const Segment segment{run.sample_start + index - run.index,
                            static_cast<double>(index - runs_.front().index) / rate_.hz(),
                            offset_hz};
      if (info_.segments.back().sample_start == segment.sample_start) info_.segments.pop_back();
      info_.segments.push_back(segment);
    };
    const Run* before = nullptr;
    for (const Run& run : runs_) {
      if (before != nullptr && (run.index != before->index + before->rows ||
                                damage_.contains(run.file) != damage_.contains(before->file))) {
        start_segment(run, run.index);
      }
      for (; next_tuning < tunings.size() && tunings[next_tuning].index < run.index + run.rows;
           ++next_tuning) {
        offset_hz = tunings[next_tuning].center_hz[0] - tunings[0].center_hz[0];
        start_segment(run, std::max(tunings[next_tuning].index, run.index));
      }
      before = &run;
    }
  }

  // Whole rows, since the library picks out one column far more slowly than decode_samples does.
  void read_rows(const SampleFile& file, std::int64_t first_row, std::span<Sample> out) {
    const SampleType& type = file.element.type();
    stored_.resize(out.size() * type.bytes());
    file.data.read(file.element.memory_type(), std::array<std::int64_t, 2>{first_row, 0},
                   std::array{std::ssize(out) / subchannels_, subchannels_}, stored_.data());
    decode_samples(type, stored_.data(), type.bytes(), out);
    if (has_fill_) mark_unwritten(type, stored_, subchannels_, out);
  }

  std::vector<DatedFile> files_;
  bool allow_outside_links_;
  RationalRate rate_;
  std::int64_t subchannels_;
  std::optional<std::int64_t> component_bytes_;
  std::int64_t file_cadence_ms_;
  bool has_fill_;  // a channel that is not continuous leaves out what was not written
  RecordingInfo info_;
  std::vector<Run> runs_;
  std::map<std::size_t, std::string> damage_;  // by file
  std::unique_ptr<SampleFile> open_;
  std::size_t open_file_ = 0;
  std::vector<std::byte> stored_;
};

}  // namespace

std::unique_ptr<Recording> open_digital_rf_channel(const fs::path& path, const fs::path& folder,
                                                   const hdf5::Object& properties,
                                                   std::vector<DatedFile> files,
                                                   const RecordingOverrides& overrides) {
  return std::make_unique<Channel>(path, folder, properties, std::move(files), overrides);
}

}  // namespace multibeam::io
