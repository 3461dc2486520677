#include <cfloat>
#include <map>

#include "kernels/cuda/beam_sum.h"
#include "kernels/cuda/block_steps.cuh"
#include "kernels/cuda/channelise.h"
#include "kernels/cuda/complex.cuh"
#include "kernels/cuda/fft_plan.h"
#include "kernels/cuda/noise.cuh"
#include "kernels/cuda/waterfall.h"

namespace multibeam::kernels::gpu {
namespace {

constexpr int threads = 256;
constexpr int probe_threads = wild_probes + 1;
constexpr int track_threads = 1024;

float2* pairs(Complex* samples) { return reinterpret_cast<float2*>(samples); }
const float2* pairs(const Complex* samples) { return reinterpret_cast<const float2*>(samples); }

__device__ double wide_power_of(float2 value) {
  return double{value.x} * value.x + double{value.y} * value.y;
}

// A thread owns one sample, and `Change` gives its new value.
template <class Change>
__global__ void change_kernel(float2* samples, std::size_t count, Change change) {
  const std::size_t at = thread_in_grid();
  if (at < count) samples[at] = change(samples + at, at);
}

// Some samples, and a number that their step needs.
struct Part {
  float2* samples;
  std::size_t count;
  float value;
};

// A column of blocks owns one part, whose value makes its `Change`.
template <class Change>
__global__ void change_parts_kernel(const Part* parts) {
  const Part part = parts[blockIdx.y];
  const Change change{part.value};
#pragma unroll 4
  for (std::size_t at = thread_in_grid(); at < part.count; at += gridDim.x * blockDim.x) {
    part.samples[at] = change(part.samples + at, at);
  }
}

struct Fill {
  float2 value;
  __device__ float2 operator()(const float2*, std::size_t) const { return value; }
};

template <int Bits>
struct Unpack {
  Packing packing;
  const std::byte* stored;
  __device__ float2 operator()(const float2*, std::size_t at) const {
    return sample_at<float2, Bits>(packing, stored, at);
  }
};

// A column of blocks owns one part.
template <int Bits>
__global__ void unpack_kernel(const Unpacking* parts) {
  const Unpacking part = parts[blockIdx.x];
  for (std::size_t at = blockIdx.y * blockDim.x + threadIdx.x; at < part.count;
       at += gridDim.y * blockDim.x) {
    reinterpret_cast<float2*>(part.out)[at] =
        sample_at<float2, Bits>(part.packing, part.stored, at);
  }
}

struct Bend {
  const float2* samples;
  double middle, turns;
  __device__ float2 operator()(const float2*, std::size_t at) const {
    const double place = at - middle;
    const double phase = turns * place * place * place;
    return times(samples[at], phasor(-two_pi * static_cast<float>(phase - rint(phase))));
  }
};

// By the factor's root twice, because the factor itself may not fit a float.
struct Scale {
  float root;
  __device__ float2 operator()(const float2* old, std::size_t) const {
    return {old->x * root * root, old->y * root * root};
  }
};

struct Add {
  float2 offset;
  __device__ float2 operator()(const float2* old, std::size_t) const {
    return {old->x + offset.x, old->y + offset.y};
  }
};

struct Mute {
  float most_power;
  __device__ float2 operator()(const float2* old, std::size_t) const {
    return power_of(*old) > most_power ? float2{} : *old;
  }
};

struct Noise {
  std::uint64_t seed;
  __device__ float2 operator()(const float2*, std::size_t at) const { return noise_at(seed, at); }
};

struct ScreenCounts {
  double most_power;
  unsigned runs;
  unsigned any_wild;
};

// Block 0 finds the power above which a sample is wild. In the others a thread owns one probe for a
// constant run, and follows it just far enough to meet the next probe's part.
__global__ void probe_kernel(const float2* samples, std::int64_t count, std::int64_t shortest_run,
                             ScreenCounts* counts, Interval* runs) {
  if (blockIdx.x == 0) {
    const std::int64_t at = threadIdx.x * (count / wild_probes + 1);
    const double power = at < count ? wide_power_of(samples[at]) : 0;
    const bool counted = power > 0 && isfinite(power);
    const int probes = __syncthreads_count(counted);
    if (has_rank(counted ? power : DBL_MAX, probes / 2)) {
      counts->most_power = probes > 0 ? wild_power_ratio * power : DBL_MAX;
    }
    return;
  }
  const std::int64_t probe = (thread_in_grid() - blockDim.x) * max(shortest_run - 1, 1L);
  if (probe + 1 >= count) return;
  const float2 value = samples[probe];
  const auto same = [&](std::int64_t at) {
    return samples[at].x == value.x && samples[at].y == value.y;
  };
  if (!same(probe + 1)) return;
  Interval run{probe, probe + 1};
  while (run.begin > max(probe - shortest_run, 0L) && same(run.begin - 1)) --run.begin;
  while (run.end < min(probe + shortest_run, count) && same(run.end)) ++run.end;
  if (run.end - run.begin >= shortest_run) runs[atomicAdd(&counts->runs, 1)] = run;
}

// A thread owns one sample, and a warp one word of the mask.
__global__ void wild_kernel(float2* samples, std::size_t count, ScreenCounts* counts,
                            std::uint32_t* mask) {
  const std::size_t at = thread_in_grid();
  const bool is_wild = at < count && !(wide_power_of(samples[at]) <= counts->most_power);
  if (is_wild) samples[at] = {};
  const std::uint32_t bits = __ballot_sync(all_lanes, is_wild);
  if (at >= count || at % warp_lanes != 0) return;
  mask[at / warp_lanes] = bits;
  if (bits != 0) counts->any_wild = 1;
}

// A thread's samples of a part, with `add(sum, sample)`.
template <class Sum, class Add>
__device__ Sum sum_own(const Part& part, Add add) {
  Sum sum{};
#pragma unroll 8
  for (std::size_t at = thread_in_grid(); at < part.count; at += gridDim.x * blockDim.x) {
    sum = add(sum, __ldg(part.samples + at));
  }
  return sum;
}

// Most cards are slow at float64, so it serves only where float32 has not the range.
struct Energy {
  __device__ double2 operator()(const Part& part) const {
    const auto sum =
        sum_own<float>(part, [](float so_far, float2 z) { return so_far + power_of(z); });
    if (sum > 1e-20F && sum <= FLT_MAX) return {sum};
    return {
        sum_own<double>(part, [](double so_far, float2 z) { return so_far + wide_power_of(z); })};
  }
};

struct Total {
  __device__ double2 operator()(const Part& part) const {
    const auto sum = sum_own<float2>(part, [](float2 so_far, float2 z) {
      return float2{so_far.x + z.x, so_far.y + z.y};
    });
    return {sum.x, sum.y};
  }
};

struct Magnitude {
  __device__ double2 operator()(const Part& part) const {
    return {
        sum_own<float>(part, [](float so_far, float2 z) { return so_far + sqrtf(power_of(z)); })};
  }
};

// A column of blocks owns one part. The host adds up their sums, so the order is fixed.
template <class Term>
__global__ void sums_kernel(const Part* parts, double2* sums) {
  double2 sum = Term{}(parts[blockIdx.y]);
  sum.x = sum_of_block(sum.x);
  if (std::is_same_v<Term, Total>) sum.y = sum_of_block(sum.y);
  if (threadIdx.x == 0) sums[blockIdx.y * gridDim.x + blockIdx.x] = sum;
}

struct Move {
  std::int64_t from, to, count;
};

// A block owns one part. With nothing to take from, it writes zeros.
__global__ void move_kernel(const float2* from, const Move* moves, float2* to) {
  const Move move = moves[blockIdx.x];
  for (std::int64_t at = threadIdx.x; at < move.count; at += blockDim.x) {
    to[move.to + at] = from != nullptr ? from[move.from + at] : float2{};
  }
}

struct MixedMove {
  MixedPart part;
  std::int64_t to;
};

// A column of blocks owns one part.
__global__ void mix_kernel(const float2* from, const MixedMove* moves, float2* to) {
  const auto [part, first] = moves[blockIdx.x];
  for (std::int64_t at = blockIdx.y * blockDim.x + threadIdx.x;
       at < part.samples.end - part.samples.begin; at += gridDim.y * blockDim.x) {
    to[first + at] =
        times(from[part.samples.begin + at], phasor(radians(part.phase + at * part.step)));
  }
}

struct Phases {
  Turns rate, factor;
  std::int64_t first;
};

// A block owns one track.
__global__ void track_kernel(const float2* samples, unsigned length, const Phases* tracks,
                             double* powers) {
  const Phases track = tracks[blockIdx.x];
  float2 amplitude{};
  float energy = 0;
  for (unsigned at = threadIdx.x; at < length; at += blockDim.x) {
    const float2 sample = samples[track.first + at];
    const Turns phase = track.rate * at + chirp_phase(track.factor, at);
    const float2 turned = times(sample, phasor(radians(phase)));
    amplitude = {amplitude.x + turned.x, amplitude.y + turned.y};
    energy += power_of(sample);
  }
  const auto total = sum_of_block<double>(energy);
  const auto real = sum_of_block<double>(amplitude.x), imag = sum_of_block<double>(amplitude.y);
  if (threadIdx.x == 0) powers[blockIdx.x] = total > 0 ? (real * real + imag * imag) / total : 0;
}

Part part_of(std::span<const Complex> samples, float value = 0) {
  return {pairs(const_cast<Complex*>(samples.data())), samples.size(), value};
}

class GpuDevice final : public Device {
 public:
  GpuDevice(int index, std::size_t shared_bytes) : queue_{index, shared_bytes} {
    clear(counts_.data(), 1, queue_);
  }

  bool is_cpu() const override { return false; }

  std::shared_ptr<std::byte> allocate(std::size_t bytes, Place place) override {
    const auto owned = [bytes]<class Memory>(std::shared_ptr<Memory> buffer) {
      buffer->grow_to(bytes);
      return std::shared_ptr<std::byte>{buffer, buffer->data()};
    };
    queue_.select();
    return place == Place::device ? owned(std::make_shared<DeviceBuffer<std::byte>>())
                                  : owned(std::make_shared<PinnedBuffer<std::byte>>());
  }

  void copy(const void* from, std::size_t bytes, void* to) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, queue_), "copying");
    if (!is_on_device(from)) queue_.uploaded_bytes += bytes;
    if (!is_on_device(to)) queue_.downloaded_bytes += bytes;
  }

  void wait() override { queue_.wait(); }

  void fill(std::span<Complex> samples, Complex value) override {
    change(samples, Fill{{value.real(), value.imag()}});
  }

  void unpack(const Packing& packing, const std::byte* stored, std::span<Complex> out) override {
    with_component_bits(packing, [&]<class Bits>(Bits) {
      change(out, Unpack<Bits::value>{packing, stored});
    });
  }

  void unpack_all(std::span<const Unpacking> parts) override {
    if (parts.size() < 3) return Device::unpack_all(parts);  // the table would cost a call more
    const std::size_t longest = std::ranges::max(parts, {}, &Unpacking::count).count;
    with_component_bits(parts[0].packing, [&]<class Bits>(Bits) {
      launch(unpack_kernel<Bits::value>,
             {dim3(parts.size(), std::clamp(blocks_for(longest, 4 * threads), 1U, 1024U)), threads},
             queue_, queue_.send(parts, unpackings_));
    });
  }

  void mix(const Complex* samples, std::span<const MixedPart> parts, Complex* out) override {
    std::vector<MixedMove> moves;
    std::int64_t count = 0;
    for (const MixedPart& part : parts) {
      moves.push_back({part, count});
      count += part.samples.size();
    }
    if (count == 0) return;
    const dim3 blocks(moves.size(), blocks_for(count, 4 * threads * moves.size()));
    launch(mix_kernel, {blocks, threads}, queue_, pairs(samples),
           queue_.send<MixedMove>(moves, mixed_moves_), pairs(out));
  }

  Screening screen(std::span<Complex> samples, std::int64_t shortest_run) override {
    if (samples.empty()) return {};
    const std::size_t probes = blocks_for(samples.size(), std::max(shortest_run - 1, 1L));
    const std::size_t words = blocks_for(samples.size(), warp_lanes);
    launch(probe_kernel,
           {1 + blocks_for(probes, probe_threads), probe_threads, probe_threads * sizeof(double)},
           queue_, pairs(samples.data()), std::ssize(samples), shortest_run, counts_.data(),
           queue_.room(runs_, probes));
    launch(wild_kernel, {blocks_for(samples.size(), threads), threads}, queue_,
           pairs(samples.data()), samples.size(), counts_.data(), queue_.room(mask_, words));
    const ScreenCounts counts = queue_.receive<ScreenCounts>(counts_.data(), 1).front();
    if (counts.runs == 0 && counts.any_wild == 0) return {};
    clear(counts_.data(), 1, queue_);

    Screening found{.wild = queue_.receive<std::uint32_t>(mask_.data(), counts.any_wild * words)};
    std::vector<Interval> parts = queue_.receive<Interval>(runs_.data(), counts.runs);
    std::ranges::sort(parts, {}, &Interval::begin);
    for (const Interval& part : parts) {
      if (found.constant.empty() || part.begin >= found.constant.back().end) {
        found.constant.push_back(part);
      }
      found.constant.back().end = std::max(found.constant.back().end, part.end);
    }
    return found;
  }

  std::unique_ptr<Channeliser> make_channeliser(const FilterBank& bank) override {
    return gpu::make_channeliser(bank, queue_);
  }

  void transform(std::span<Complex> rows, int length) override {
    queue_.select();
    const FftPlan& fft = ffts_.try_emplace(length, length, 1).first->second;
    std::byte* const work = queue_.room(fft_work_, fft.work_bytes());
    for (std::size_t at = 0; at < rows.size(); at += length) {
      fft.run(pairs(&rows[at]), CUFFT_FORWARD, work, queue_);
    }
  }

  void form_beams(const BeamSum& sum) override { beamformer_.run(sum, queue_); }

  std::vector<double> energies(Parts parts) override {
    std::vector<Part> table;
    for (const std::span<Complex> part : parts) table.push_back(part_of(part));
    std::vector<double> sums;
    for (const std::complex<double> sum : sums_of<Energy>(table)) sums.push_back(sum.real());
    return sums;
  }

  std::complex<double> total(std::span<const Complex> samples) override {
    return sums_of<Total>({part_of(samples)}).front();
  }

  double mean_magnitude(std::span<const Complex> samples) override {
    return sums_of<Magnitude>({part_of(samples)}).front().real() /
           static_cast<double>(samples.size());
  }

  void scale(Parts parts, std::span<const double> factors) override {
    change_parts<Scale>(parts, [&](std::size_t at) { return std::sqrt(factors[at]); });
  }

  void add(std::span<Complex> samples, Complex offset) override {
    change(samples, Add{{offset.real(), offset.imag()}});
  }

  void bend(std::span<const Complex> samples, double turns, Complex* out) override {
    change({out, samples.size()}, Bend{pairs(samples.data()), 0.5 * samples.size(), turns});
  }

  void mute(Parts parts, float most_power) override {
    change_parts<Mute>(parts, [&](std::size_t) { return most_power; });
  }

  void fill_noise(std::span<Complex> samples, std::uint64_t seed) override {
    change(samples, Noise{seed});
  }

  std::vector<Complex> gather(const Complex* samples, std::span<const Interval> parts) override {
    if (parts.empty()) return {};
    std::vector<Move> moves;
    std::int64_t count = 0;
    for (const Interval& part : parts) {
      moves.push_back({part.begin, count, part.end - part.begin});
      count += moves.back().count;
    }
    move(pairs(samples), moves, queue_.room(values_, count));
    return queue_.receive<Complex>(values_.data(), count);
  }

  void scatter(Complex* samples, std::span<const Interval> parts,
               std::span<const Complex> values) override {
    if (parts.empty()) return;
    std::vector<Move> moves;
    std::int64_t count = 0;
    for (const Interval& part : parts) {
      moves.push_back({count, part.begin, part.end - part.begin});
      count += moves.back().count;
    }
    move(queue_.send(values, values_), moves, pairs(samples));
  }

  std::unique_ptr<Waterfall> make_waterfall(int length, std::int64_t samples) override {
    return gpu::make_waterfall(length, samples, queue_);
  }

  std::vector<double> track_powers(const Complex* samples, std::int64_t length,
                                   std::span<const Chirp> sweeps) override {
    if (sweeps.empty()) return {};
    std::vector<Phases> tracks;
    for (const Chirp& sweep : sweeps) {
      tracks.push_back({to_turns(-sweep.turns_per_sample),
                        to_turns(-sweep.turns_per_sample_squared / 2), sweep.first});
    }
    launch(track_kernel, {static_cast<unsigned>(tracks.size()), track_threads}, queue_,
           pairs(samples), static_cast<unsigned>(length), queue_.send<Phases>(tracks, tracks_),
           queue_.landing<double>(tracks.size()));
    return queue_.landed<double>(tracks.size());
  }

  std::int64_t uploaded_bytes() const override { return queue_.uploaded_bytes; }
  std::int64_t downloaded_bytes() const override { return queue_.downloaded_bytes; }

 private:
  template <class Change>
  void change(std::span<Complex> samples, const Change& how) {
    if (samples.empty()) return;
    launch(change_kernel<Change>, {blocks_for(samples.size(), threads), threads}, queue_,
           pairs(samples.data()), samples.size(), how);
  }

  template <class Change>
  void change_parts(Parts parts, const auto& value_of) {
    std::vector<Part> table;
    for (const std::span<Complex> part : parts)
      table.push_back(part_of(part, value_of(table.size())));
    launch(change_parts_kernel<Change>,
           {dim3(blocks_for(table[0].count, 8 * threads), table.size()), threads}, queue_,
           queue_.send<Part>(table, parts_));
  }

  template <class Term>
  std::vector<std::complex<double>> sums_of(const std::vector<Part>& table) {
    // The parts have one length, and only that decides how their sums are rounded.
    const unsigned sum_blocks = std::clamp(blocks_for(table[0].count, 32 * threads), 1U, 64U);
    const std::size_t count = table.size() * sum_blocks;
    launch(sums_kernel<Term>, {dim3(sum_blocks, table.size()), threads}, queue_,
           queue_.send<Part>(table, parts_), queue_.landing<double2>(count));
    std::vector<std::complex<double>> sums(table.size());
    for (std::size_t at = 0; const double2 sum : queue_.landed<double2>(count)) {
      sums[at++ / sum_blocks] += std::complex{sum.x, sum.y};
    }
    return sums;
  }

  void move(const float2* from, const std::vector<Move>& moves, float2* to) {
    launch(move_kernel, {static_cast<unsigned>(moves.size()), threads}, queue_, from,
           queue_.send<Move>(moves, moves_), to);
  }

  Queue queue_;
  Beamformer beamformer_;
  std::map<int, FftPlan> ffts_;  // by length
  DeviceBuffer<std::byte> fft_work_;
  DeviceBuffer<ScreenCounts> counts_{1};  // `runs` and `any_wild` are zero between calls
  DeviceBuffer<Interval> runs_;
  DeviceBuffer<std::uint32_t> mask_;
  DeviceBuffer<Part> parts_;
  DeviceBuffer<Move> moves_;
  DeviceBuffer<MixedMove> mixed_moves_;
  DeviceBuffer<float2> values_;
  DeviceBuffer<Phases> tracks_;
  DeviceBuffer<Unpacking> unpackings_;
};

}  // namespace

std::unique_ptr<Device> make_device(int index, std::size_t shared_bytes) {
  return std::make_unique<GpuDevice>(index, shared_bytes);
}

}  // namespace multibeam::kernels::gpu
