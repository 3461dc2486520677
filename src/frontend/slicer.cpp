#include "src/frontend/slicer.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <mutex>
#include <numbers>

#include "kernels/cpu/fft.h"
#include "src/device/survey.h"

namespace multibeam::frontend {
namespace {

using kernels::Complex;
using kernels::Interval;
using Slices = std::span<const Slice* const>;

constexpr std::int64_t most_row_samples = 1 << 23;  // in all the rows of a frame
constexpr std::int64_t most_stored_bytes = 16 << 20;
// A frame's first and last eighth are dropped, by when the filter's response is under -80 dB.
constexpr int lead_of(int samples) { return samples / 8; }
constexpr int hop_of(int samples) { return samples - 2 * lead_of(samples); }

double edge_bins(int bins) { return std::max(bins, Slice::sharp_bins) / 10.0; }

int power_of_two_from(double least, double lowest, double highest) {
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::clamp(least, lowest, highest))));
}

Complex phasor_of(std::int64_t steps, int frame_samples) {
  const auto part = static_cast<double>(steps % frame_samples);
  return Complex{std::polar(1.0, 2 * std::numbers::pi * part / frame_samples)};
}

bool is_formed(const source::Source& source, const Slice& slice) {
  return source.steering && !slice.antenna;
}

bool is_a_copy(const source::Source& source, const Slice& slice) {
  return !source.steering && slice.marks_missing && slice.decimation() == 1 &&
         slice.center_bin == 0;
}

io::StreamIndex stored_stream(const Slice& slice) {
  return {slice.antenna.value_or(slice.stream.beam), slice.stream.polarization,
          slice.stream.channel};
}

// Frames lie on a fixed grid, so that a slice does not depend on what else is asked for. These
// count a slice's samples from the start of its stretch.
Interval samples_of(const Slice& slice) {
  const std::int64_t first = slice.origin / slice.decimation() + slice.first;
  return {first, first + std::ssize(slice.out)};
}

Interval samples_in_frame(const Slice& slice, std::int64_t frame) {
  const auto [begin, end] = samples_of(slice);
  const int hop = hop_of(slice.bins);
  return {std::max(begin, frame * hop), std::min(end, (frame + 1) * hop)};
}

std::span<Complex> out_for(const Slice& slice, Interval samples) {
  return slice.out.subspan(samples.begin - samples_of(slice).begin, samples.size());
}

// They may run off the row's end and into its start.
std::array<Interval, 2> bins_in_row(const Slice& slice, std::int64_t row) {
  const std::int64_t start = row * slice.frame_samples;
  const std::int64_t first = (slice.center_bin - slice.bins / 2) & (slice.frame_samples - 1);
  const std::int64_t past_end = std::max<std::int64_t>(first + slice.bins - slice.frame_samples, 0);
  return {{{start + first, start + first + slice.bins - past_end}, {start, start + past_end}}};
}

// Slices that come from the same frames.
struct Reading {
  std::vector<const Slice*> slices;
  std::set<std::int64_t> frames;
  std::set<std::pair<int, int>> rows;  // of the frames, as beam and channel
};

auto reading_key(const source::Source& source, const Slice& slice) {
  const source::Stretch& stretch = *slice.stretch;
  const auto [beam, polarization, channel] = stored_stream(slice);
  std::tuple<int, int, int, std::int64_t> rows{-1, polarization, channel, 0};
  if (!is_formed(source, slice)) {
    // Frames of very many streams are read again for each share of them.
    const io::StreamGroup group =
        source.storage.frames.group_of(stored_stream(slice), source.storage.streams);
    const std::int64_t row = std::int64_t{channel} * group.beams + beam - group.first.beam;
    rows = {group.first.beam, group.first.polarization, group.first.channel,
            row / std::max<std::int64_t>(
                      most_row_samples / slice.frame_samples / group.polarizations, 1)};
  }
  return std::tuple{stretch.time_s,      stretch.frequency_offset_hz, stretch.samples,
                    slice.frame_samples, is_a_copy(source, slice),    rows};
}

}  // namespace

// Makes one frame's share of some slices, on one thread.
class Slicer::Worker {
 public:
  explicit Worker(std::optional<int> gpu) : front_end_{gpu}, device_{front_end_.device()} {}

  std::vector<Damage> run(const source::Source& source, std::vector<const Slice*> slices,
                          std::int64_t frame, const std::function<void()>& has_read) {
    std::erase_if(slices,
                  [&](const Slice* each) { return samples_in_frame(*each, frame).size() <= 0; });
    source_ = &source;
    stretch_ = slices[0]->stretch;
    frame_ = frame;
    choose_rows(slices);
    if (is_a_copy(source, *slices[0])) return copy(slices, has_read);

    const int length = slices[0]->frame_samples;
    const std::int64_t start = frame * hop_of(length) - lead_of(length);
    std::vector<Damage> damage = load({start, start + length}, has_read);
    constexpr int long_run = 4096;  // constant runs are of no interest here
    holes_ = find_holes(device_, rows_.values(), 0, 0, long_run);
    std::erase_if(holes_, [](const Hole& hole) { return hole.cause != Hole::Cause::missing; });
    if (is_formed(source, *slices[0])) {
      holes_ = holes_in_every_row(holes_, {0, length}, source.storage.rows(), length);
    }
    device_.transform(rows_.values(), length);
    // No more bins are picked at a time than a row has.
    for (Slices rest = slices; !rest.empty();) {
      std::size_t count = 0;
      for (int bins = 0; count < rest.size() && (bins += rest[count]->bins) <= length;) ++count;
      const std::vector<Complex> bins = pick_bins(rest.first(count));
      for (const Complex* next = bins.data(); const Slice* slice : rest.first(count)) {
        finish(*slice, std::exchange(next, next + slice->bins));
      }
      rest = rest.subspan(count);
    }
    return damage;
  }

 private:
  void choose_rows(Slices slices) {
    streams_.clear();
    if (is_formed(*source_, *slices[0])) {
      for (int antenna = 0; antenna < source_->storage.rows(); ++antenna) {
        streams_.emplace_back(slices[0]->stream).beam = antenna;
      }
      return;
    }
    for (const Slice* slice : slices) {
      if (row_of(*slice) == std::ssize(streams_)) streams_.push_back(stored_stream(*slice));
    }
  }

  [[nodiscard]] std::int64_t row_of(const Slice& slice) const {
    if (is_formed(*source_, slice)) return 0;
    return std::ranges::find(streams_, stored_stream(slice)) - streams_.begin();
  }

  // Leaves the streams end to end in rows_.
  std::vector<Damage> load(Interval positions, const std::function<void()>& has_read) {
    const source::Storage& storage = source_->storage;
    std::vector<io::StreamGroup> groups;
    groups.reserve(streams_.size());
    for (const io::StreamIndex stream : streams_)
      groups.push_back(storage.frames.group_of(stream, storage.streams));
    groups.erase(std::unique(groups.begin(), groups.end()), groups.end());
    const std::span rows = rows_.hold(device_, streams_.size() * positions.size());
    const std::int64_t step =
        most_stored_bytes / storage.frames.frame_bytes() / std::ssize(groups) + 1;
    std::vector<Damage> damage;
    for (std::int64_t begin = positions.begin; begin < positions.end; begin += step) {
      const Interval part{begin, std::min(begin + step, positions.end)};
      std::ranges::move(front_end_.read({source_, stretch_, groups, part}),
                        std::back_inserter(damage));
      if (part.end == positions.end) has_read();
      front_end_.upload();
      for (std::int64_t at = begin - positions.begin; const io::StreamIndex stream : streams_) {
        front_end_.unpack(stream,
                          rows.subspan(std::exchange(at, at + positions.size()), part.size()));
      }
    }
    return damage;
  }

  std::vector<Damage> copy(Slices slices, const std::function<void()>& has_read) {
    Interval all = samples_in_frame(*slices[0], frame_);
    for (const Slice* slice : slices) {
      const Interval own = samples_in_frame(*slice, frame_);
      all = {std::min(all.begin, own.begin), std::max(all.end, own.end)};
    }
    std::vector<Damage> damage = load(all, has_read);
    for (const Slice* slice : slices) {
      const Interval own = samples_in_frame(*slice, frame_);
      device_.copy(&rows_.values()[row_of(*slice) * all.size() + own.begin - all.begin],
                   own.size() * sizeof(Complex), out_for(*slice, own).data());
    }
    device_.wait();
    return damage;
  }

  [[nodiscard]] source::Steering::Moment moment(const Slice& slice) const {
    const double middle = (static_cast<double>(frame_) + 0.5) * hop_of(slice.frame_samples);
    return source_->steering->moment_at(stretch_->time_s + middle / source_->info.sample_rate_hz);
  }

  [[nodiscard]] double bin_hz(const Slice& slice) const {
    return source_->info.sample_rate_hz / slice.frame_samples;
  }

  [[nodiscard]] double sky_hz(const Slice& slice) const {
    return source_->info.center_frequency_hz[slice.stream.channel] + stretch_->frequency_offset_hz +
           static_cast<double>(slice.center_bin) * bin_hz(slice);
  }

  // The slices' bins end to end, by rising frequency.
  std::vector<Complex> pick_bins(Slices slices) {
    if (is_formed(*source_, *slices[0])) return form_beams(slices);
    std::vector<Interval> parts;
    for (const Slice* slice : slices) {
      for (const Interval part : bins_in_row(*slice, row_of(*slice))) {
        if (part.size() > 0) parts.push_back(part);
      }
    }
    return device_.gather(rows_.values().data(), parts);
  }

  // The beamformer takes all their bins as the samples of one beam, and steers each tile at its
  // slice's centre. A slope of phase across the slice makes up the rest of the delay.
  std::vector<Complex> form_beams(Slices slices) {
    const source::Steering& steering = *source_->steering;
    const int antennas = steering.antennas();
    constexpr int tile = kernels::beam_tile_samples;
    std::vector<kernels::Steer> steers;
    for (const Slice* slice : slices) {
      for (int first = 0; first < slice->bins; first += tile) {
        steering.add_steers(moment(*slice), slice->stream.beam, sky_hz(*slice), steers);
      }
    }
    std::vector<kernels::MixedPart> parts;
    for (int antenna = 0; antenna < antennas; ++antenna) {
      for (std::size_t steer = antenna; const Slice* slice : slices) {
        const kernels::Turns step = kernels::to_turns(-bin_hz(*slice) * steers[steer].delay_s);
        steer += slice->bins / tile * antennas;
        const auto [low, high] = bins_in_row(*slice, antenna);
        parts.push_back({low, step * -(slice->bins / 2), step});
        if (high.size() > 0) parts.push_back({high, step * (low.size() - slice->bins / 2), step});
      }
    }
    const std::int64_t bins = std::ssize(steers) / antennas * tile;
    Complex* const picked =
        picked_.hold(device_, (antennas + 1L) * slices[0]->frame_samples).data();
    Complex* const sums = picked + antennas * bins;
    device_.mix(rows_.values().data(), parts, picked);
    device_.form_beams({picked, bins, bins,
                        steering.gains(streams_[0].channel, streams_[0].polarization),
                        std::array{0.0F}, steers, std::array{sums}});
    return device_.gather(sums, std::array{Interval{0, bins}});
  }

  // By rising frequency. They also move the samples to the slice's own grid.
  const std::vector<Complex>& gains_of(const Slice& slice) {
    const std::int64_t later = slice.origin % slice.decimation();
    std::vector<Complex>& gains = gains_[{slice.frame_samples, slice.bins, later}];
    for (int bin = -slice.bins / 2; std::ssize(gains) < slice.bins; ++bin) {
      const double past_middle = (std::abs(bin) - slice.bins / 2.0) / edge_bins(slice.bins) + 0.5;
      const double gain = slice.decimation() > 1 ? std::erfc(4.5 * past_middle) / 2 : 1;
      gains.push_back(static_cast<float>(gain / slice.frame_samples) *
                      phasor_of(bin * later, slice.frame_samples));
    }
    return gains;
  }

  void finish(const Slice& slice, const Complex* bins) {
    const int length = slice.frame_samples;
    const std::int64_t start = frame_ * hop_of(length) - lead_of(length);
    Complex turn = phasor_of(slice.center_bin * ((slice.origin - start) % length), length);
    if (slice.antenna) {
      turn *= source_->steering->weight(slice.stream, *slice.antenna, moment(slice), sky_hz(slice));
    }
    const std::vector<Complex>& gains = gains_of(slice);
    narrow_.reserve(slice.bins);
    for (int at = 0; at < slice.bins; ++at)
      narrow_[at ^ slice.bins / 2] = bins[at] * gains[at] * turn;
    inverses_
        .try_emplace(slice.bins, kernels::cpu::FftShape{slice.bins, 1,
                                                        kernels::cpu::FftDirection::inverse, true})
        .first->second.run(narrow_.data(), narrow_.data());

    const std::int64_t row = row_of(slice) * length;
    auto hole = std::ranges::upper_bound(holes_, row, {}, &Hole::end);
    for (; slice.marks_missing && hole != holes_.end() && hole->begin < row + length; ++hole) {
      const auto sample_at = [&](std::int64_t at) {
        return std::clamp<std::int64_t>(
            (at - row - slice.origin % slice.decimation()) / slice.decimation(), 0, slice.bins - 1);
      };
      std::fill(&narrow_[sample_at(hole->begin)], &narrow_[sample_at(hole->end - 1)] + 1,
                io::missing_sample);
    }
    const Interval samples = samples_in_frame(slice, frame_);
    std::copy_n(&narrow_[samples.begin - start / slice.decimation()], samples.size(),
                out_for(slice, samples).begin());
  }

  FrontEnd front_end_;
  kernels::Device& device_;
  kernels::Array<Complex> rows_, picked_;
  kernels::cpu::Buffer<Complex> narrow_;
  std::map<int, kernels::cpu::Fft> inverses_;  // by length
  std::map<std::tuple<int, int, std::int64_t>, std::vector<Complex>> gains_;

  // Of the frame in hand.
  const source::Source* source_ = nullptr;
  const source::Stretch* stretch_ = nullptr;
  std::int64_t frame_ = 0;
  std::vector<io::StreamIndex> streams_;  // as stored, one for each row
  std::vector<Hole> holes_;               // in rows_
};

double flat_bins(int bins) { return bins - 2 * edge_bins(bins); }

int narrow_frame_samples(const source::Source& source) {
  constexpr double widest_bin_hz = 8;
  const io::RecordingInfo& info = source.info;
  if (!source.steering)
    return power_of_two_from(info.sample_rate_hz / widest_bin_hz, 4096, 1 << 20);
  // A frame has one set of weights, so no antenna's phase may move far in it.
  constexpr double most_turns = 0.05;
  const double sky_hz = std::abs(std::ranges::max(info.center_frequency_hz));
  const double steady_s = most_turns / (sky_hz * source.steering->fastest_delay_rate());
  const double longest = std::min({steady_s * info.sample_rate_hz,
                                   static_cast<double>(most_row_samples) / info.antennas,
                                   std::max(2 * info.sample_rate_hz / widest_bin_hz, 4096.0)});
  return static_cast<int>(
      std::bit_floor(static_cast<unsigned>(std::max<double>(longest, Slice::fewest_bins))));
}

int whole_band_frame_samples(const source::Source& source) {
  constexpr int beam_frame_samples = 8192;  // far longer than a delay, and little for a short read
  return source.steering ? std::min(beam_frame_samples, narrow_frame_samples(source)) : 1 << 18;
}

Slice whole_band(const source::Source& source, const source::Stretch& stretch,
                 io::StreamIndex stream, std::int64_t position, std::span<io::Sample> out) {
  const int length = whole_band_frame_samples(source);
  return {.stretch = &stretch,
          .stream = stream,
          .frame_samples = length,
          .bins = length,
          .first = position,
          .out = out,
          .marks_missing = true};
}

Slicer::Slicer(Hardware hardware) : hardware_{hardware} {
  workers_.resize(hardware.threads > 0 ? hardware.threads
                                       : tbb::this_task_arena::max_concurrency());
}

Slicer::~Slicer() = default;

// The CPU carries on if no card has room.
void Slicer::start_gpu() {
  const std::optional<int> wanted = std::exchange(hardware_.gpu, std::nullopt);
  for (const device::Gpu& gpu : device::survey_gpus().devices) {
    if (wanted != Hardware::any_gpu && wanted != gpu.index) continue;
    try {
      if (device::free_bytes(gpu.index) < 2 * hardware_.memory_bytes) continue;
    } catch (const std::runtime_error&) {
      continue;  // another program has all of it
    }
    gpu_ = gpu.index;
    for (std::unique_ptr<Worker>& worker : workers_) worker.reset();
    return;
  }
}

std::set<std::string> Slicer::cut(const source::Source& source, std::span<const Slice> slices,
                                  const std::function<void()>& poll) {
  std::map<decltype(reading_key(source, {})), Reading> readings;
  for (const Slice& slice : slices) {
    if (slice.out.empty()) continue;
    Reading& reading = readings[reading_key(source, slice)];
    reading.slices.push_back(&slice);
    reading.rows.emplace(stored_stream(slice).beam, slice.stream.channel);
    const auto [begin, end] = samples_of(slice);
    const int hop = hop_of(slice.bins);
    auto hint = reading.frames.end();
    for (std::int64_t frame = begin / hop; frame * hop < end; ++frame) {
      hint = std::next(reading.frames.insert(hint, frame));
    }
  }
  std::vector<std::pair<const Reading*, std::int64_t>> jobs;
  std::int64_t thread_bytes = 1;
  for (const auto& [key, reading] : readings) {
    const Slice& slice = *reading.slices.front();
    const std::int64_t samples =
        slice.frame_samples *
        (is_formed(source, slice) ? source.storage.rows()
                                  : std::ssize(reading.rows) * source.storage.frames.polarizations);
    thread_bytes =
        std::max<std::int64_t>(thread_bytes, 2 * samples * sizeof(Complex) + most_stored_bytes);
    if (!is_a_copy(source, slice))
      samples_ += static_cast<double>(samples * std::ssize(reading.frames));
    for (const std::int64_t frame : reading.frames) jobs.emplace_back(&reading, frame);
  }
  if (hardware_.gpu && samples_ >= hardware_.least_gpu_samples) start_gpu();

  std::set<std::string> causes;
  std::mutex mutex;
  const auto threads =
      std::clamp<std::int64_t>(hardware_.memory_bytes / thread_bytes, 1, std::ssize(workers_));
  share_reading(source, static_cast<int>(threads), jobs.size(),
                [&](int thread, std::size_t index, const auto& has_read) {
                  if (thread == 0 && poll) poll();
                  if (!workers_[thread]) workers_[thread] = std::make_unique<Worker>(gpu_);
                  const auto [reading, frame] = jobs[index];
                  const std::vector<Damage> damage =
                      workers_[thread]->run(source, reading->slices, frame, has_read);
                  const std::scoped_lock lock{mutex};
                  for (const Damage& part : damage) causes.insert(part.reason);
                });
  return causes;
}

}  // namespace multibeam::frontend
