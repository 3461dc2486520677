#include "src/cutout/part.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "io/error.h"
#include "io/recordings/native_writer.h"

namespace multibeam::cutout {
namespace {

using frontend::Slice;

class PartRecording final : public io::ComputedRecording {
 public:
  explicit PartRecording(Part part) : part_{std::move(part)} {}

  [[nodiscard]] const io::RecordingInfo& info() const override { return part_.info(); }

 private:
  void compute(io::StreamIndex stream, std::int64_t first, std::span<io::Sample> out) override {
    std::vector<Slice> slices;
    for (std::size_t done = 0; done < out.size(); done += slices.back().out.size()) {
      slices.push_back(
          part_.slice(stream, first + static_cast<std::int64_t>(done), out.subspan(done)));
    }
    const std::set<std::string> damage = slicer_.cut(part_.whole(), slices);
    if (!damage.empty()) throw io::InputError{*damage.begin()};
  }

  Part part_;
  frontend::Slicer slicer_{{.gpu = std::nullopt}};  // reads are too short for one
};

// One stream of a part, and how much of it has been handed over.
struct Progress {
  std::size_t part = 0;
  io::StreamIndex stream;
  std::int64_t done = 0;
};

// For streams that are stored together. They go forward in step.
void read_streams(std::span<const Part> parts, std::vector<Progress> streams,
                  frontend::Slicer& slicer, const TakeSamples& take,
                  std::set<std::string>& damage) {
  constexpr double most_samples = 1 << 20;
  double kept_share = 0;
  for (const Progress& each : streams) kept_share += 1.0 / parts[each.part].decimation();
  const auto step = static_cast<std::int64_t>(most_samples / kept_share) + 1;
  const auto next_stored = [&](const Progress& each) {
    const Slice next = parts[each.part].slice(each.stream, each.done, {});
    return next.stretch->runs[0].stored_first + next.origin + next.first * next.decimation();
  };
  std::vector<io::Sample> samples;
  while (!streams.empty()) {
    const std::int64_t end = next_stored(std::ranges::min(streams, {}, next_stored)) + step;
    std::vector<std::size_t> counts;
    for (const Progress& each : streams) {
      const Part& part = parts[each.part];
      counts.push_back(std::clamp<std::int64_t>(
          (end - next_stored(each) + part.decimation() - 1) / part.decimation(), 0,
          part.info().samples - each.done));
    }
    samples.resize(std::reduce(counts.begin(), counts.end()));
    std::vector<Slice> slices;
    for (std::span rest{samples}; const Progress& each : streams) {
      slices.push_back(
          parts[each.part].slice(each.stream, each.done, rest.first(counts[slices.size()])));
      rest = rest.subspan(slices.back().out.size());
    }
    damage.merge(slicer.cut(parts.front().whole(), slices));
    for (auto slice = slices.begin(); Progress & each : streams) {
      take(each.part, each.stream, each.done, slice->out);
      each.done += std::ssize(slice++->out);
    }
    std::erase_if(streams, [&](const Progress& each) {
      return each.done == parts[each.part].info().samples;
    });
  }
}

}  // namespace

Part::Part(source::SourcePointer whole, const CutRequest& request)
    : whole_{std::move(whole)},
      band_hz_{request.frequency_hz.value_or(Interval{-HUGE_VAL, HUGE_VAL})},
      beams_{request.beams},
      info_{whole_->info} {
  choose_pieces(request.time_s.value_or(Interval{0, HUGE_VAL}), request.channel);
  if (beams_.empty()) {
    beams_.resize(info_.beams.size());
    std::iota(beams_.begin(), beams_.end(), 0);
  }
  frame_samples_ = frontend::whole_band_frame_samples(*whole_);
  if (!request.frequency_hz && !request.time_s && request.beams.empty() && !request.channel) return;
  if (pieces_.empty()) refuse_empty_cut(info_.path);
  choose_band();
  describe();
}

// What a channel holds of the band that is wanted, relative to its 0 Hz.
Interval Part::wanted_hz(int channel, const Piece& piece) const {
  const double zero_hz =
      whole_->info.center_frequency_hz[channel] + piece.segment.frequency_offset_hz;
  const Interval passband = passband_hz(whole_->info);
  return {std::max(passband.low, band_hz_.low - zero_hz),
          std::min(passband.high, band_hz_.high - zero_hz)};
}

double Part::start_s(const Piece& piece) const {
  return piece.segment.time_s + static_cast<double>(piece.kept.begin) / whole_->info.sample_rate_hz;
}

void Part::choose_pieces(Interval time_s, std::optional<int> only_channel) {
  std::vector<bool> used(info_.center_frequency_hz.size());
  for (std::size_t index = 0; const io::Segment& segment : info_.segments) {
    const std::int64_t samples = io::segment_end(info_, index++) - segment.sample_start;
    const auto sample_at = [&](double when_s) {
      return std::llround(
          std::clamp<double>((when_s - segment.time_s) * info_.sample_rate_hz, 0, samples));
    };
    const Piece piece{{segment.time_s,
                       segment.frequency_offset_hz,
                       samples,
                       {{0, segment.sample_start, samples}}},
                      {sample_at(time_s.low), sample_at(time_s.high)}};
    bool wanted = false;
    for (int channel = 0; channel < std::ssize(used) && piece.kept.size() > 0; ++channel) {
      if (channel != only_channel.value_or(channel)) continue;
      if (wanted_hz(channel, piece).width() > 0) wanted = used[channel] = true;
    }
    if (wanted) pieces_.push_back(piece);
  }
  for (int channel = 0; channel < std::ssize(used); ++channel) {
    if (used[channel]) channels_.push_back(channel);
  }
}

void Part::choose_band() {
  constexpr int most_decimation = 1 << 15;
  const double flat_hz =
      frontend::flat_bins(Slice::sharp_bins) / Slice::sharp_bins * info_.sample_rate_hz;
  double widest_hz = 0;
  for (const Piece& piece : pieces_)
    widest_hz = std::max(widest_hz, wanted_hz(channels_[0], piece).width());
  while (channels_.size() == 1 && decimation_ < most_decimation &&
         2 * decimation_ * widest_hz <= flat_hz) {
    decimation_ *= 2;
  }
  const int least_samples = Slice::sharp_bins * decimation_;
  // The filter may need a longer frame than an array allows. Its beams are then formed first.
  if (whole_->steering && least_samples > frontend::narrow_frame_samples(*whole_)) {
    whole_ = source::open_source(as_recording(whole_), {}, source::Retunes::kept);
  }
  // Narrow parts take the source's one length, and so share frames. Wide ones stay in the cache.
  if (decimation_ > 1) {
    const int longest = std::max(4 * least_samples, 1 << 15);
    frame_samples_ =
        std::max(least_samples, std::min(frontend::narrow_frame_samples(*whole_), longest));
  }

  // Past the channel's edge lies its other edge, or its mirror image. A work unit's band is not
  // centred on 0 Hz, and a part has no header to say so.
  const Interval passband = passband_hz(info_);
  const double margin_hz = flat_hz / decimation_ / 2;
  for (Piece& piece : pieces_) {
    double center_hz = info_.real_valued ? 0 : passband.middle();
    if (decimation_ > 1) {
      center_hz = std::clamp(wanted_hz(channels_[0], piece).middle(), passband.low + margin_hz,
                             passband.high - margin_hz);
    }
    // On the grid of the shortest frame, so that the centre does not depend on which is taken.
    const int grid = decimation_ > 1 ? least_samples : frame_samples_;
    piece.center_bin =
        std::llround(center_hz / info_.sample_rate_hz * grid) * (frame_samples_ / grid);
  }
}

void Part::describe() {
  const io::RecordingInfo& whole = whole_->info;
  const auto tuning_hz = [&](const Piece& piece) {
    return piece.segment.frequency_offset_hz +
           static_cast<double>(piece.center_bin) * whole.sample_rate_hz / frame_samples_;
  };
  info_.sample_rate_hz /= decimation_;
  info_.real_valued &= decimation_ == 1;
  info_.narrowed |= decimation_ > 1;
  info_.work_unit = std::nullopt;
  if (info_.start_time) info_.start_time = io::time_after(*info_.start_time, start_s());
  info_.beams.clear();
  for (const int beam : beams_) info_.beams.push_back(whole.beams.at(beam));
  if (info_.first_channel || whole.center_frequency_hz.size() > 1) {
    info_.first_channel = info_.first_channel.value_or(0) + channels_.front();
  }
  info_.center_frequency_hz.clear();
  for (const int channel : channels_) {
    info_.center_frequency_hz.push_back(whole.center_frequency_hz[channel] + tuning_hz(pieces_[0]));
  }
  info_.segments.clear();
  info_.samples = 0;
  for (const Piece& piece : pieces_) {
    info_.segments.push_back(
        {info_.samples, start_s(piece) - start_s(), tuning_hz(piece) - tuning_hz(pieces_[0])});
    info_.samples += std::max<std::int64_t>(piece.kept.size() / decimation_, 1);
  }
}

Slice Part::slice(io::StreamIndex stream, std::int64_t first, std::span<io::Sample> out) const {
  const std::size_t index =
      std::ranges::upper_bound(info_.segments, first, {}, &io::Segment::sample_start) -
      info_.segments.begin() - 1;
  const Piece& piece = pieces_[index];
  return {.stretch = &piece.segment,
          .stream = {beams_[stream.beam], stream.polarization, channels_[stream.channel]},
          .frame_samples = frame_samples_,
          .bins = frame_samples_ / decimation_,
          .center_bin = piece.center_bin,
          .origin = piece.kept.begin,
          .first = first - info_.segments[index].sample_start,
          .out = out.first(std::min(std::ssize(out), io::segment_end(info_, index) - first)),
          .marks_missing = true};
}

std::set<std::string> read_parts(std::span<const Part> parts, frontend::Slicer& slicer,
                                 const TakeSamples& take) {
  std::map<std::tuple<int, int, int>, std::vector<Progress>> readings;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    const io::StreamGroup all = io::all_streams_of(parts[part].info());
    for (std::int64_t index = 0; index < all.streams(); ++index) {
      const io::StreamIndex in_whole = parts[part].slice(all.stream(index), 0, {}).stream;
      const auto [beam, polarization, channel] =
          parts[part].whole().storage.groups_for(in_whole)[0].first;
      readings[{beam, channel, polarization}].push_back({part, all.stream(index)});
    }
  }
  std::set<std::string> damage;
  for (auto& [first, streams] : readings)
    read_streams(parts, std::move(streams), slicer, take, damage);
  return damage;
}

std::set<std::string> save(const Part& part, const std::filesystem::path& path, bool overwrite) {
  io::NativeWriter writer{path, part.info(), overwrite};
  frontend::Slicer slicer;
  std::set<std::string> damage =
      read_parts({&part, 1}, slicer,
                 [&](std::size_t /*part*/, const auto&... piece) { writer.write(piece...); });
  writer.finish();
  return damage;
}

std::shared_ptr<io::Recording> as_recording(const source::SourcePointer& source) {
  if (!source->steering && source->shifts.empty()) return source->stored;
  return std::make_shared<PartRecording>(Part{source});
}

}  // namespace multibeam::cutout
