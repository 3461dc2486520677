#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "src/bench/probe.h"
#include "src/bench/report.h"
#include "src/search/search.h"

// The benchmarks of speed. Each time is the median of `runs` after a warm-up.
namespace multibeam::bench {

// FFT, power spectrum and sum/max at each length from 8 to 131072 that fits in `samples`.
Report pipeline(Probe& probe, int runs, int samples = 1 << 20);

// Our sum/max beside the libraries', on arrays of up to `most_values`.
Report reduce(Probe& probe, int runs, std::size_t most_values);

Report stride(Probe& probe, int runs);

// The channeliser on 1, 2, 4 … host threads.
Report channelise(Probe& probe, int runs, int most_threads);

// The beamformer in MeerKAT's shape, beside the upload of its input.
Report beamform(Probe& probe, int runs);

// Throws io::InputError for a device that nothing is uploaded to.
Report streams(Probe& probe, int runs, int most_streams = 64);

// The whole search beside its bare transforms. `request` names the probe's device.
Report whole_search(Probe& probe, int runs, search::Request request);

// The whole search beside the upload alone and the engine alone. The request's one input is open.
Report wideband(Probe& probe, int runs, const search::Request& request);

// Green Bank's finest product, with a coarse channel for each thread up to 16.
struct SimulatedBand {
  std::uint64_t seed = 1;
  std::int64_t channels_per_coarse = 1 << 20;
};

// The search of a filterbank beside its reading alone, and on a GPU also beside the upload alone
// and the CPU's search. `request` names the probe's device, a number of threads, and one input: an
// empty path stands for `band`, first crowded with interference and then empty.
Report dedrift(Probe& probe, int runs, const search::Request& request,
               const SimulatedBand& band = {});

// Coarse channels of noise as GUPPI RAW, in a temporary file that has no name.
std::shared_ptr<io::Recording> green_bank_noise(int channels, double duration_s);

// The places in `speeds` that are well below those around them.
std::vector<std::size_t> find_dips(std::span<const double> speeds);

// Of a copy and a computation that ran together in `both_s`: the share of the shorter that was
// hidden behind the longer.
double overlap_share(double copy_s, double compute_s, double both_s);

// The time for a block if each of `streams` copies and then computes, `blocks` in all, and the
// device does one copy and one computation at a time.
double expected_block_s(double copy_s, double compute_s, int streams, int blocks);

// The time for one of `blocks`. As in a search, each engine has a thread, and takes the next block
// when it is free.
Timing time_blocks(int runs, std::span<const std::unique_ptr<engine::Engine>> engines,
                   std::span<const engine::Complex> samples, int blocks);

// A report with its heading filled in.
Report start_report(std::string benchmark, std::string title, const Probe& probe, int runs);

}  // namespace multibeam::bench
