#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace multibeam::simulate {

// Each pixel is the mean of `adds` powers of noise, whose own mean is 1. Like kernels::fill_noise,
// it starts from any position of the seed's sequence.
void fill_power_noise(std::uint64_t seed, std::int64_t first, double adds, std::span<float> out);

// The power of white noise across a coarse channel of Green Bank's polyphase filter, 12 taps under
// a Hamming window, with what aliases in from its neighbours: 1 in the middle, 1/2 at the edges.
std::vector<float> polyphase_bandpass(std::int64_t channels);

}  // namespace multibeam::simulate
