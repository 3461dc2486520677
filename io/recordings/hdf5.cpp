// Native recordings, and complex arrays as h5py, MATLAB or R write them.
#include <fmt/format.h>

#include <algorithm>
#include <exception>

#include "io/error.h"
#include "io/hdf5/file.h"
#include "io/hdf5/unwritten.h"
#include "io/recordings/format.h"
#include "io/recordings/frames.h"
#include "io/recordings/hdf5_description.h"
#include "io/recordings/hdf5_samples.h"
#include "io/recordings/native_layout.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

// Decides from attributes alone, since these files often need a filter that is not installed.
void refuse_other_kinds(const hdf5::File& file, const fs::path& path) {
  const auto says = [&](const std::string& key, std::string_view value) {
    const std::vector<std::string> texts = file.texts_attribute(key);
    return texts.size() == 1 && trim(texts[0]) == value;
  };
  if (says("CLASS", "FILTERBANK")) refuse_power(path, "a filterbank file");
  if (says("TELESCOPE", "LOFAR") && says("FILETYPE", "bf")) {
    const auto beam = file.find_group("SUB_ARRAY_POINTING_000/BEAM_000");
    if (!beam || beam->integer_attribute("COMPLEX_VOLTAGE").value_or(0) == 0) {
      refuse_power(path, "a LOFAR Stokes file");
    }
    refuse_file(
        path,
        "holds one of the four parts of LOFAR voltages; join them into a complex /samples dataset");
  }
  if (file.has("detections") || file.has("candidates")) {
    refuse_file(path, "holds the results of a search, not samples; name the recording instead");
  }
}

// Breadth first, and bounded, because links can form a loop. A member that cannot be opened matters
// only if no other will do.
std::vector<std::string> complex_datasets(const hdf5::File& file) {
  constexpr std::size_t most_visited = 2000;
  std::vector<std::string> found;
  std::exception_ptr refusal;
  std::vector<std::string> names = file.members();
  for (std::size_t i = 0; i < std::min(names.size(), most_visited); ++i) {
    const std::string name = names[i];
    if (name.starts_with('#') || name == "segments") continue;  // '#' marks MATLAB's own groups
    try {
      if (const auto dataset = file.find_dataset(name)) {
        const auto element = Hdf5SampleType::of(*dataset);
        if (element && element->type().is_complex && !dataset->shape().empty())
          found.push_back(name);
      } else if (const auto group = file.find_group(name); group && names.size() < most_visited) {
        for (const std::string& member : group->members())
          names.push_back(fmt::format("{}/{}", name, member));
      }
    } catch (const InputError&) {
      refusal = std::current_exception();
    }
  }
  if (found.empty() && refusal) std::rethrow_exception(refusal);
  return found;
}

hdf5::Dataset choose_dataset(const hdf5::File& file, const fs::path& path,
                             const std::optional<std::string>& wanted) {
  if (auto named = file.find_dataset(wanted.value_or("samples"))) {
    if (!wanted && file.has("beams") &&
        file.integer_attribute("format_version") > native_format_version) {
      refuse_file(path, "was written by a later version of multibeam; update the program");
    }
    return std::move(*named);
  }
  refuse_other_kinds(file, path);
  const std::vector<std::string> found = complex_datasets(file);
  if (!wanted && found.size() == 1) return file.dataset(found[0]);
  if (wanted) refuse_choice(path, fmt::format("has no dataset {}", in_quotes(*wanted)), found);
  if (!found.empty()) refuse_choice(path, "has several complex datasets", found);
  refuse_file(path,
              "has no /samples and no other complex dataset; name the samples with `dataset`");
}

Hdf5SampleType element_of(const hdf5::Dataset& dataset, const fs::path& path) {
  if (auto element = Hdf5SampleType::of(dataset)) return std::move(*element);
  refuse_file(path, dataset.name() + " does not hold samples; store them as complex numbers");
}

class Hdf5Recording : public Recording {
 public:
  Hdf5Recording(const fs::path& path, const RecordingOverrides& overrides)
      : file_{hdf5::File::open(path, overrides.allow_outside_links)},
        dataset_{choose_dataset(file_, path, overrides.dataset)},
        element_{element_of(dataset_, path)},
        type_{element_.type()},
        info_{.path = path, .format = "HDF5"} {
    find_axes();
    read_hdf5_description(file_, dataset_, overrides, info_);
    if (type_.is_complex) return;
    refuse_other_kinds(file_, path);
    const bool said_to_be_real =
        overrides.datatype && !parse_sample_type(*overrides.datatype, path).is_complex;
    if (!info_.real_valued && !said_to_be_real) {
      refuse_file(path, dataset_.name() +
                            " is real, not complex, and may be power; if it holds voltages, "
                            "say so with `datatype=rf32` or the attribute real_valued = 1");
    }
    info_.real_valued = true;
  }

  [[nodiscard]] const RecordingInfo& info() const override { return info_; }

  // A chunk is read whole, so the streams that it spans make a frame.
  [[nodiscard]] FrameLayout frame_layout() const override {
    return {.encoding = {type_},
            .beams = together_[0],
            .polarizations = together_[1],
            .channels = together_[2],
            .time_last = time_axis_ > 0,
            .reader_bytes = reader_bytes_};
  }

  Missing read_frames(const StreamGroup& group, std::int64_t first, std::int64_t frames,
                      std::byte* out) override {
    const std::array firsts{group.first.beam, group.first.polarization, group.first.channel};
    const std::array counts{group.beams, group.polarizations, group.channels};
    std::vector<std::int64_t> start(element_box_.size());
    std::vector<std::int64_t> count = element_box_;
    for (std::size_t i = 0; i < stream_axes_.size(); ++i) {
      start[stream_axes_[i]] = firsts.at(i);
      count[stream_axes_[i]] = counts.at(i);
    }
    start[time_axis_] = first;
    count[time_axis_] = frames;
    dataset_.read(element_.memory_type(), start, count, out);
    const int element_bytes = type_.bytes() / static_cast<int>(element_box_.back());
    if (unwritten_.mark(start, count, count, element_bytes, out) &&
        type_.number != SampleType::Number::floating) {  // which cannot be NaN
      refuse_file(info_.path, "a chunk of " + dataset_.name() + " was never written");
    }
    return {};
  }

 private:
  void find_axes() {
    std::vector<std::int64_t> shape = dataset_.shape();
    element_box_.assign(shape.size(), 1);
    if (!type_.is_complex && shape.size() >= 2 && shape.back() == 2) {  // I and Q as a last axis
      type_.is_complex = true;
      element_box_.back() = 2;
      shape.pop_back();
    }
    if (shape.empty() || shape.size() > 4) {
      refuse_file(
          info_.path,
          fmt::format(
              "{} has {} dimensions; shape it (time) or up to (beam, polarization, channel, time)",
              dataset_.name(), shape.size()));
    }
    // A column vector, or one of MATLAB's matrices, which may lie either way.
    const bool time_first = shape.size() == 2 && shape[0] > shape[1] && shape[1] > 0 &&
                            (shape[1] == 1 || dataset_.has_attribute("MATLAB_class"));
    time_axis_ = time_first ? 0 : shape.size() - 1;
    std::array<std::int64_t, 3> sizes{1, 1, 1};
    const std::vector<std::int64_t> chunk = dataset_.chunk_shape();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (axis == time_axis_) continue;
      const std::int64_t spanned = chunk.empty() ? (time_first ? shape[axis] : 1) : chunk[axis];
      together_.at(stream_axes_.size()) =
          static_cast<int>(std::max<std::int64_t>(std::min(spanned, shape[axis]), 1));
      sizes.at(stream_axes_.size()) = shape[axis];
      stream_axes_.push_back(axis);
    }
    require_dimensions(info_.path, sizes[0], sizes[1], sizes[2]);
    info_.beams.resize(sizes[0]);
    info_.polarizations = static_cast<int>(sizes[1]);
    info_.center_frequency_hz.resize(sizes[2]);
    info_.samples = shape[time_axis_];
  }

  hdf5::File file_;
  hdf5::Dataset dataset_;
  hdf5::UnwrittenChunks unwritten_{dataset_};
  Hdf5SampleType element_;
  SampleType type_;
  RecordingInfo info_;
  std::vector<std::int64_t> element_box_;  // the shape of one sample
  std::size_t time_axis_ = 0;
  std::vector<std::size_t> stream_axes_;  // of the beam, the polarisation and the channel
  std::array<int, 3> together_{1, 1, 1};  // how many of each a frame holds
  std::int64_t reader_bytes_ = dataset_.reading_bytes();
};

// LOFAR keeps the numbers of NAME_bf.h5 in NAME_bf.raw.
fs::path described_in(const fs::path& path) {
  return path.string().ends_with("_bf.raw") ? fs::path{path}.replace_extension(".h5") : path;
}

bool looks_like_hdf5(const Probe& probe) {
  return probe.head.starts_with("MATLAB") || hdf5::is_hdf5(described_in(probe.path));
}

std::unique_ptr<Recording> open_hdf5(const fs::path& path, const RecordingOverrides& overrides) {
  if (!hdf5::is_hdf5(described_in(path)))
    refuse_file(path, "is a MATLAB file from before HDF5; save it again with -v7.3");
  return std::make_unique<Hdf5Recording>(described_in(path), overrides);
}

}  // namespace

extern const Format hdf5_format{
    .recognises = looks_like_hdf5, .open = open_hdf5, .rolls_over = true};

}  // namespace multibeam::io
