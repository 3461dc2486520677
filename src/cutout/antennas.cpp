#include "src/cutout/antennas.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numbers>
#include <numeric>

#include "io/results/candidates.h"
#include "kernels/median.h"
#include "src/beams/formed_beams.h"

namespace multibeam::cutout {
namespace {

using beams::Steering;

constexpr int side_bins = 16;  // on each side of a track, for its noise
constexpr int track_bins = 2 * side_bins + 1;

class SharedRecording final : public io::Recording {
 public:
  explicit SharedRecording(io::Recording& recording) : recording_{recording} {}

  [[nodiscard]] const io::RecordingInfo& info() const override { return recording_.info(); }

  void read(io::StreamIndex stream, std::int64_t first, std::span<io::Sample> out) override {
    const std::scoped_lock lock{mutex_};
    recording_.read(stream, first, out);
  }

 private:
  io::Recording& recording_;
  std::mutex mutex_;
};

void steer(Zoom& zoom, const Steering& steering, io::StreamIndex beam, int antenna, double sky_hz) {
  constexpr double step_s = 0.01;
  const auto step = static_cast<std::size_t>(zoom.sample_rate_hz * step_s) + 1;
  for (std::size_t first = 0; first < zoom.samples.size(); first += step) {
    const double time_s = zoom.start_s + static_cast<double>(first) / zoom.sample_rate_hz;
    const io::Sample weight = steering.weight(beam, antenna, steering.moment_at(time_s), sky_hz);
    const std::size_t end = std::min(first + step, zoom.samples.size());
    for (std::size_t at = first; at < end; ++at) zoom.samples[at] *= weight;
  }
}

double sky_hz_of(const TunedStream& stream, double frequency_hz) {
  return stream.recording->info().center_frequency_hz[stream.index.channel] +
         stream.tuning_offset_hz + frequency_hz;
}

// Gives reduce() each antenna's zooms, steered to the requests' beams, on any thread. Then gives
// take() the antenna and what came of that, in order.
template <class Reduce, class Take>
void for_each_antenna(const TunedStream& stream, std::span<const ZoomRequest> requests,
                      const std::function<void()>& poll, const Reduce& reduce, const Take& take) {
  const beams::FormedBeams& array = *beams::as_formed(stream.recording);
  SharedRecording antennas{array.antennas()};
  const int count = array.steering().antennas();
  const int at_once = tbb::this_task_arena::max_concurrency();
  for (int first = 0; first < count; first += at_once) {
    if (poll) poll();
    std::vector<decltype(reduce(std::vector<Zoom>{}))> results(std::min(at_once, count - first));
    tbb::parallel_for(0, static_cast<int>(results.size()), [&](int index) {
      io::StreamIndex each{first + index, stream.index.polarization, stream.index.channel};
      std::vector<Zoom> zooms = zoom_in({&antennas, each, stream.tuning_offset_hz}, requests, {});
      for (std::size_t at = 0; at < zooms.size(); ++at) {
        each.beam = requests[at].formed_beam;
        steer(zooms[at], array.steering(), each, first + index,
              sky_hz_of(stream, requests[at].frequency_hz.middle()));
      }
      results[index] = reduce(std::move(zooms));
    });
    for (int index = 0; index < std::ssize(results); ++index) take(first + index, results[index]);
  }
}

// As [spectrum][track_bins].
using TrackSpectra = std::vector<std::complex<double>>;

int spectra_in(const SpectrogramRequest& request) {
  return std::max(static_cast<int>(std::lround(request.time_s.width() * request.bin_hz)), 1);
}

double spectrum_time_s(const SpectrogramRequest& request, int spectrum) {
  return request.time_s.low + (spectrum + 0.5) / request.bin_hz;
}

TrackSpectra spectra_along(const Zoom& zoom, const SpectrogramRequest& request) {
  const int length =
      std::max(static_cast<int>(std::lround(zoom.sample_rate_hz / request.bin_hz)), 2);
  const kernels::cpu::Fft fft{{.length = length, .in_place = true}};
  kernels::cpu::Buffer<io::Sample> spectrum(length);
  TrackSpectra spectra;
  for (int index = 0; index < spectra_in(request); ++index) {
    const double middle = (spectrum_time_s(request, index) - zoom.start_s) * zoom.sample_rate_hz;
    follow_track(zoom, request.track, std::llround(middle - length / 2.0), spectrum);
    fft.run(spectrum.data(), spectrum.data());
    for (int bin = -side_bins; bin <= side_bins; ++bin) {
      spectra.emplace_back(spectrum[(bin % length + length) % length]);
    }
  }
  return spectra;
}

struct TrackPower {
  double excess = 0;
  double noise = 0;
};

TrackPower power_in(const TrackSpectra& spectra) {
  std::vector<double> beside;
  double sum = 0;
  for (std::size_t at = 0; at < spectra.size(); ++at) {
    if (at % track_bins == side_bins) {
      sum += std::norm(spectra[at]);
    } else {
      beside.push_back(std::norm(spectra[at]));
    }
  }
  const double noise = kernels::median_of(beside) / std::numbers::ln2;
  return {sum * track_bins / static_cast<double>(spectra.size()) - noise, noise};
}

// The sums over the antennas of one polarisation, for one track.
class BeamSums {
 public:
  BeamSums(const Steering& steering, const SpectrogramRequest& request, int own_beam, double sky_hz)
      : steering_{steering},
        request_{request},
        own_beam_{own_beam},
        sky_hz_{sky_hz},
        own_(static_cast<std::size_t>(spectra_in(request)) * track_bins),
        on_track_(steering.beams().size() * spectra_in(request)) {}

  void add(int antenna, const TrackSpectra& spectra, ArrayPower& power) {
    const TrackPower alone = power_in(spectra);
    power.antennas[antenna] += alone.excess;
    power.antenna_noises[antenna] += alone.noise;
    noise_ += alone.noise;
    std::ranges::transform(own_, spectra, own_.begin(), std::plus{});
    auto sum = on_track_.begin();
    for (int index = 0; index < spectra_in(request_); ++index) {
      const Steering::Moment moment = steering_.moment_at(spectrum_time_s(request_, index));
      for (int beam = 0; beam < std::ssize(power.beams); ++beam) {
        const double later_s = steering_.delay_s(moment, beam, antenna) -
                               steering_.delay_s(moment, own_beam_, antenna);
        *sum++ += spectra[index * track_bins + side_bins] *
                  std::polar(1.0, -2 * std::numbers::pi * sky_hz_ * later_s);
      }
    }
  }

  void finish(ArrayPower& power) const {
    power.own_beam += power_in(own_).excess;
    power.spectra += spectra_in(request_);
    for (std::size_t at = 0; at < on_track_.size(); ++at) {
      power.beams[at % power.beams.size()] +=
          (std::norm(on_track_[at]) - noise_) / spectra_in(request_);
    }
  }

 private:
  const Steering& steering_;
  const SpectrogramRequest& request_;
  int own_beam_;
  double sky_hz_;
  double noise_ = 0;
  TrackSpectra own_;
  std::vector<std::complex<double>> on_track_;  // [spectrum][beam]
};

std::vector<ArrayPower> measure_channel(TunedStream stream, std::span<const PatchRequest> requests,
                                        const std::function<void()>& poll) {
  const Steering& steering = beams::as_formed(stream.recording)->steering();
  const std::vector<ZoomRequest> slices = zooms_for(requests);
  const std::vector<double> by_antenna(steering.antennas());
  std::vector powers(requests.size(), ArrayPower{0, std::vector<double>(steering.beams().size()),
                                                 by_antenna, by_antenna});
  for (int& each = stream.index.polarization; each < stream.recording->info().polarizations;
       ++each) {
    std::vector<BeamSums> sums;
    sums.reserve(requests.size());
    for (const auto& [input, beam, tuned] : requests) {
      sums.emplace_back(steering, tuned, beam, sky_hz_of(stream, tuned.track.frequency_hz));
    }
    const auto reduce = [&](const std::vector<Zoom>& zooms) {
      std::vector<TrackSpectra> all(zooms.size());
      std::ranges::transform(zooms, requests, all.begin(), spectra_along, {}, &PatchRequest::sky);
      return all;
    };
    for_each_antenna(stream, slices, poll, reduce, [&](int antenna, const auto& spectra) {
      for (std::size_t at = 0; at < sums.size(); ++at)
        sums[at].add(antenna, spectra[at], powers[at]);
    });
    for (std::size_t at = 0; at < sums.size(); ++at) sums[at].finish(powers[at]);
  }
  return powers;
}

}  // namespace

std::vector<Zoom> zoom_in_beams(const TunedStream& stream, std::span<const ZoomRequest> requests,
                                const std::function<void()>& poll) {
  std::vector<Zoom> sums;
  const auto add = [&](int antenna, std::vector<Zoom>& zooms) {
    if (antenna == 0) std::swap(sums, zooms);
    for (std::size_t at = 0; at < zooms.size(); ++at) {
      std::vector<io::Sample>& sum = sums[at].samples;
      std::ranges::transform(sum, zooms[at].samples, sum.begin(), std::plus{});
    }
  };
  for_each_antenna(
      stream, requests, poll, [](std::vector<Zoom> zooms) { return zooms; }, add);
  return sums;
}

int ArrayPower::working_antennas() const {
  return static_cast<int>(std::ssize(antenna_noises) - std::ranges::count(antenna_noises, 0.0));
}

double ArrayPower::incoherent() const { return std::reduce(antennas.begin(), antennas.end()); }

double ArrayPower::coherent_ratio() const {
  return own_beam > 0 ? own_beam / std::max(incoherent(), own_beam / working_antennas()) : 0;
}

PatchRequest track_of(const io::Detection& row, const io::InputRecord& input) {
  constexpr double most_spectra = 1024;
  const double half_s =
      std::min(io::strongest_duration_s(row, input), most_spectra / row.bandwidth_hz) / 2;
  const double reach_s = row.kind == io::Kind::spike ? 0.5 / row.bandwidth_hz : half_s;
  return {row.input,
          row.beam,
          {.track = {row.time_s, row.frequency_hz, row.drift_hz_s},
           .time_s = {std::max(row.time_s - reach_s, 0.0),
                      std::min(row.time_s + reach_s, io::time_span_s(input.info))},
           .bin_hz = row.bandwidth_hz,
           .half_width_hz = side_bins * row.bandwidth_hz}};
}

std::vector<std::optional<ArrayPower>> measure_in_array(std::span<const PatchRequest> requests,
                                                        const io::RunRecord& record,
                                                        InputFiles& files,
                                                        const std::function<void()>& poll) {
  std::vector<std::optional<ArrayPower>> powers(requests.size());
  for (const StreamRequests& group : group_by_stream(requests, record)) {
    if (!record.inputs[group.input].overrides.beam_recipe) continue;
    io::Recording* recording = files.open(group.input).recording.get();
    if (recording == nullptr) continue;
    auto index = group.indices.begin();
    for (ArrayPower& power :
         measure_channel({recording, group.stream, group.tuning_offset_hz}, group.tuned, poll)) {
      powers[*index++] = std::move(power);
    }
  }
  return powers;
}

}  // namespace multibeam::cutout
