#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/noise.h"
#include "src/bench/benchmarks.h"
#include "src/bench/float64_fft.h"

namespace multibeam::bench {
namespace {

constexpr double tolerance = 1e-5;

struct Totals {
  double sum = 0, max = 0;
};

std::vector<Totals> exact_totals(std::span<const engine::Complex> samples, int length) {
  std::vector<Totals> totals;
  for (auto start = samples.begin(); start != samples.end(); start += length) {
    Totals& total = totals.emplace_back();
    for (const std::complex<double> bin : float64_fft({start, start + length})) {
      const double power = bin.real() * bin.real() + bin.imag() * bin.imag();
      total = {total.sum + power, std::max(total.max, power)};
    }
  }
  return totals;
}

// The worst of any spectrum's peak and mean.
struct Error {
  double ulps = 0;
  bool ok = true;

  Error(const Probe::Spectra& found, const std::vector<Totals>& exact) {
    if (found.sums.size() != exact.size() || found.maxima.size() != exact.size()) {
      add(std::numeric_limits<float>::infinity(), 1);
      return;
    }
    for (std::size_t spectrum = 0; spectrum < exact.size(); ++spectrum) {
      add(found.sums[spectrum], exact[spectrum].sum);
      add(found.maxima[spectrum], exact[spectrum].max);
    }
  }

  void add(float value, double exact) {
    const double ulp = std::ldexp(std::numeric_limits<float>::epsilon(), std::ilogb(exact));
    ulps = std::max(ulps, std::abs(value - exact) / ulp);
    ok = ok && std::abs(value - exact) <= tolerance * exact;
  }
};

}  // namespace

Report start_report(std::string benchmark, std::string title, const Probe& probe, int runs) {
  return {.benchmark = std::move(benchmark),
          .title = std::move(title),
          .device = probe.device_name(),
          .method = fmt::format("median of {} after a warm-up; spread is between quartiles", runs)};
}

Report pipeline(Probe& probe, int runs, int samples) {
  Report report = start_report(
      "pipeline", fmt::format("FFT, power spectrum and sum/max of {} samples", samples), probe,
      runs);
  report.columns = {{"fft_length", "length"}};
  for (const std::string name : {"baseline", "tuned"}) {
    report.columns.insert(report.columns.end(), {{name + "_us", name + "\nus", 1},
                                                 {name + "_spread_percent", "spread\n%", 1},
                                                 {name + "_gflop_s", "GFLOP/s", 1},
                                                 {name + "_gb_s", "GB/s", 1},
                                                 {name + "_error_ulps", "error\nulps", 1}});
  }
  report.columns.insert(report.columns.end(), {{"speedup", "speedup", 2}, {"check", "check"}});

  std::vector<engine::Complex> block(samples);
  kernels::fill_noise(1, 0, 1, block);
  for (int length = 8; length <= std::min(samples, 131072); length *= 2) {
    const std::vector<Totals> exact = exact_totals(block, length);
    std::vector<Cell> row{1.0 * length};
    bool ok = true;
    const auto add_variant = [&](bool fused) {
      const Probe::Spectra found = probe.spectra(block, length, fused, runs);
      const Error error{found, exact};
      const double samples_per_ns = samples / found.pass.median_s / 1e9;
      row.insert(row.end(), {found.pass.median_s * 1e6, found.pass.spread * 100,
                             5 * std::log2(length) * samples_per_ns,
                             sizeof(engine::Complex) * samples_per_ns, error.ulps});
      ok = ok && error.ok;
      return found.pass.median_s;
    };
    const double baseline_s = add_variant(false);
    const double tuned_s = add_variant(true);
    row.insert(row.end(), {baseline_s / tuned_s, ok ? "OK" : "FAIL"});
    report.rows.push_back(std::move(row));
    report.passed = report.passed && ok;
  }
  report.facts = {
      {{"tolerance_percent", "Allowed error of each peak and mean, %", 3}, tolerance * 100}};
  report.plots = {{.x_label = "FFT length",
                   .y_label = "GFLOP/s",
                   .log_x = true,
                   .series = {report.series("tuned", "fft_length", "tuned_gflop_s"),
                              report.series("baseline", "fft_length", "baseline_gflop_s")}}};
  return report;
}

}  // namespace multibeam::bench
