#include "src/bench/benchmarks.h"

namespace multibeam::bench {

Report beamform(Probe& probe, int runs) {
  // One polarisation of a third of a second of a MeerKAT channel, or less on a CPU.
  constexpr int antennas = 64;
  constexpr int subbands = 113;
  constexpr double oversampling = 4.0 / 3;
  constexpr int stored_sample_bytes = 2;
  const std::unique_ptr<kernels::Device> device = probe.make_device();
  const int samples = device->is_cpu() ? 256 : 3072;
  kernels::Array<kernels::Complex> in, out;
  device->fill_noise(in.hold(*device, std::size_t{subbands} * antennas * samples), 1);
  out.hold(*device, in.values().size());
  const double antenna_samples = static_cast<double>(in.values().size()) / oversampling;

  std::vector<TimedWork> works;
  const std::vector<kernels::Complex> gains(antennas, 1);
  const std::vector<float> offsets_hz(subbands, 1e5);
  for (const int beams : {4, 32, 64}) {
    const std::vector<kernels::Steer> steers(
        samples / kernels::beam_tile_samples * beams * antennas, {0.1F, 1e-7F});
    std::vector<kernels::Complex*> outputs(beams * subbands);
    for (std::size_t at = 0; at < outputs.size(); ++at) outputs[at] = &out.values()[at * samples];
    const Timing timing = time_work(runs, [&] {
      device->form_beams(
          {in.values().data(), samples, samples, gains, offsets_hz, steers, outputs});
      device->wait();
    });
    works.push_back({std::to_string(beams) + " beams", timing});
  }
  const auto bytes = static_cast<std::size_t>(antenna_samples) * stored_sample_bytes;
  if (const auto upload = probe.upload(bytes, runs)) works.push_back({"upload alone", *upload});

  Report report =
      start_report("beamform", "Beams from 64 antennas, beside their upload", probe, runs);
  report.compare(works,
                 {{{"milliseconds", "ms", 3}, [](double seconds) { return seconds * 1e3; }},
                  rate({"mantenna_samples_s", "M antenna\nsamples/s"}, antenna_samples / 1e6)});
  return report;
}

}  // namespace multibeam::bench
