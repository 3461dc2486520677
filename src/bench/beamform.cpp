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

  Report report =
      start_report("beamform", "Beams from 64 antennas, beside their upload", probe, runs);
  report.columns = {{"work", "work"},
                    {"milliseconds", "ms", 3},
                    {"spread_percent", "spread\n%", 1},
                    {"mantenna_samples_s", "M antenna\nsamples/s"}};
  Plot plot{.y_label = "ms", .series = {{.name = "time", .joined = false}}};
  const auto add = [&](const std::string& name, const Timing& timing) {
    report.rows.push_back({name, timing.median_s * 1e3, timing.spread * 100,
                           antenna_samples / timing.median_s / 1e6});
    plot.series.front().points.emplace_back(plot.x_names.size(), timing.median_s * 1e3);
    plot.x_names.push_back(name);
  };
  const std::vector<kernels::Complex> gains(antennas, 1);
  const std::vector<float> offsets_hz(subbands, 1e5);
  for (const int beams : {4, 32, 64}) {
    const std::vector<kernels::Steer> steers(
        samples / kernels::beam_tile_samples * beams * antennas, {0.1F, 1e-7F});
    std::vector<kernels::Complex*> outputs(beams * subbands);
    for (std::size_t at = 0; at < outputs.size(); ++at) outputs[at] = &out.values()[at * samples];
    add(std::to_string(beams) + " beams", measure(runs, [&] {
          return seconds_for([&] {
            device->form_beams(
                {in.values().data(), samples, samples, gains, offsets_hz, steers, outputs});
            device->wait();
          });
        }));
  }
  const auto bytes = static_cast<std::size_t>(antenna_samples) * stored_sample_bytes;
  if (const std::optional<Timing> upload = probe.upload(bytes, runs)) add("upload alone", *upload);
  report.plots = {plot};
  return report;
}

}  // namespace multibeam::bench
