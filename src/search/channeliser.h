#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "kernels/filter_bank.h"
#include "kernels/portable.h"

namespace multibeam::search {

// Cuts a chunk of a wide band into subbands, host memory to host memory. Channelisers run side by
// side on their own threads; one is used by one thread at a time.
class Channeliser {
 public:
  virtual ~Channeliser() = default;
  // Writes samples 0 to output_samples - 1 of subbands[i] (the filter bank's k) to outputs[i].
  // `input` holds bank.input_samples(output_samples) values, and is pinned when a GPU is in use.
  // The outputs are not pinned. Most calls have the same sizes, of one or two million inputs.
  virtual void run(std::span<const kernels::Complex> input, std::int64_t output_samples,
                   std::span<const int> subbands, std::span<kernels::Complex* const> outputs) = 0;
};

std::unique_ptr<Channeliser> make_cpu_channeliser(const kernels::FilterBank& bank);
std::unique_ptr<Channeliser> make_gpu_channeliser(const kernels::FilterBank& bank, int device);

}  // namespace multibeam::search
