#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kernels/beam_sum.h"
#include "kernels/chirp_phase.h"
#include "kernels/filter_bank.h"
#include "kernels/unpack.h"
#include "kernels/waterfall.h"

// The steps around the engine, which have a twin in cpu/ and one in cuda/.
namespace multibeam::kernels {

struct Interval {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  [[nodiscard]] std::int64_t size() const { return end - begin; }
  bool operator==(const Interval&) const = default;
};

// What is not data.
struct Screening {
  std::vector<Interval> constant;   // ascending
  std::vector<std::uint32_t> wild;  // a bit for each sample, lowest first; empty if none is
};

// No receiver spans 140 dB. A value that far over the median of some probes is a corrupt float.
inline constexpr double wild_power_ratio = 1e14;
inline constexpr int wild_probes = 127;

// A drifting tone, whose phase n samples past `first` is frequency·n + drift·n²/2 turns.
struct Chirp {
  double turns_per_sample = 0;
  double turns_per_sample_squared = 0;
  std::int64_t first = 0;
};

// Some samples, of which number n is to be multiplied by exp(2πi·(phase + n·step)).
struct MixedPart {
  Interval samples;
  Turns phase = 0;
  Turns step = 0;
};

struct Unpacking {
  Packing packing;
  const std::byte* stored = nullptr;
  Complex* out = nullptr;
  std::size_t count = 0;
};

// Runs of samples that go through a step together, wherever each lies. They have one length.
using Parts = std::span<const std::span<Complex>>;

// Cuts chunks of a wide band into subbands.
class Channeliser {
 public:
  virtual ~Channeliser() = default;
  // Writes samples 0 to output_samples - 1 of subbands[i] (the filter bank's k) to outputs[i].
  // `input` holds bank.input_samples(output_samples) values.
  virtual void run(std::span<const Complex> input, std::int64_t output_samples,
                   std::span<const int> subbands, std::span<Complex* const> outputs) = 0;
};

// One queue of work on a GPU or on the CPU, for one thread at a time. Steps run in the order of the
// calls, and one that returns nothing may not have run yet. Samples lie in memory from allocate(),
// of any queue on the same device. What a queue makes must not outlive it.
class Device {
 public:
  // A GPU reaches both, and the host only the second. On the CPU they are one.
  enum class Place : std::uint8_t { device, host };

  virtual ~Device() = default;
  [[nodiscard]] virtual bool is_cpu() const = 0;

  [[nodiscard]] virtual std::shared_ptr<std::byte> allocate(std::size_t bytes, Place place) = 0;
  template <class T>
  [[nodiscard]] std::shared_ptr<T> allocate(std::size_t count, Place place = Place::device) {
    return std::reinterpret_pointer_cast<T>(allocate(count * sizeof(T), place));
  }
  virtual void copy(const void* from, std::size_t bytes, void* to) = 0;  // in any direction
  virtual void wait() = 0;

  virtual void fill(std::span<Complex> samples, Complex value) = 0;
  virtual void unpack(const Packing& packing, const std::byte* stored, std::span<Complex> out) = 0;
  // The parts' components have one size.
  virtual void unpack_all(std::span<const Unpacking> parts) {
    for (const Unpacking& part : parts) unpack(part.packing, part.stored, {part.out, part.count});
  }
  // Lays the parts end to end in `out`, which may be where they are.
  virtual void mix(const Complex* samples, std::span<const MixedPart> parts, Complex* out) = 0;
  // Finds runs of at least `shortest_run` equal values. Then sets to zero what is wild or not
  // finite.
  virtual Screening screen(std::span<Complex> samples, std::int64_t shortest_run) = 0;
  [[nodiscard]] virtual std::unique_ptr<Channeliser> make_channeliser(const FilterBank& bank) = 0;
  virtual void transform(std::span<Complex> rows, int length) = 0;  // forward FFTs, in place
  virtual void form_beams(const BeamSum& sum) = 0;

  // Each part's sum of squared magnitudes, at any scale. It is finite if all its samples are.
  virtual std::vector<double> energies(Parts parts) = 0;
  virtual std::complex<double> total(std::span<const Complex> samples) = 0;  // near unit scale
  virtual double mean_magnitude(std::span<const Complex> samples) = 0;       // likewise
  virtual void scale(Parts parts, std::span<const double> factors) = 0;
  virtual void add(std::span<Complex> samples, Complex offset) = 0;
  // Multiplies sample n by exp(-2πi·turns·(n - size / 2)³).
  virtual void bend(std::span<const Complex> samples, double turns, Complex* out) = 0;
  virtual void mute(Parts parts, float most_power) = 0;  // zeroes what is louder
  virtual void fill_noise(std::span<Complex> samples, std::uint64_t seed) = 0;  // of unit power
  // The parts end to end, to the host and from it. With no values, the parts become zero.
  virtual std::vector<Complex> gather(const Complex* samples, std::span<const Interval> parts) = 0;
  virtual void scatter(Complex* samples, std::span<const Interval> parts,
                       std::span<const Complex> values) = 0;

  // `samples` is a multiple of length/2.
  [[nodiscard]] virtual std::unique_ptr<Waterfall> make_waterfall(int length,
                                                                  std::int64_t samples) = 0;
  // Each tone's coherent power in `length` samples over their mean power, so 1 on average in white
  // noise. It is 0 for silence.
  virtual std::vector<double> track_powers(const Complex* samples, std::int64_t length,
                                           std::span<const Chirp> tracks) = 0;

  // What has crossed the bus, but for the results of steps that were pointed at host memory.
  [[nodiscard]] virtual std::int64_t uploaded_bytes() const { return 0; }
  [[nodiscard]] virtual std::int64_t downloaded_bytes() const { return 0; }
};

// A device's memory, which grows as it is needed. Growing loses the values.
template <class T>
class Array {
 public:
  explicit Array(Device::Place place = Device::Place::device) : place_{place} {}

  std::span<T> hold(Device& device, std::size_t count) {
    if (count > room_) {
      device.wait();
      memory_.reset();
      room_ = count_ = 0;
      memory_ = device.allocate<T>(count, place_);
      room_ = count;
    }
    count_ = count;
    return values();
  }
  [[nodiscard]] std::span<T> values() const { return {memory_.get(), count_}; }

 private:
  Device::Place place_;
  std::shared_ptr<T> memory_;
  std::size_t room_ = 0;
  std::size_t count_ = 0;
};

namespace cpu {
std::unique_ptr<Device> make_device();
}
namespace gpu {
std::unique_ptr<Device> make_device(int index, std::size_t shared_bytes = 0);
}

}  // namespace multibeam::kernels
