#include "tests/support/reference_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "src/engine/collector.h"
#include "tests/support/reference_detectors.h"

namespace multibeam::test {
namespace {

using io::Detection;

constexpr double threshold_lean = 1e-4;

engine::SearchCallbacks append_to(std::vector<Detection>& found) {
  return {.found = [&found](std::vector<Detection>&& rows) {
    found.insert(found.end(), std::move_iterator{rows.begin()}, std::move_iterator{rows.end()});
  }};
}

// These come from indices, so they are exact.
auto identity(const Detection& row) {
  const auto or_zero = [](double value) { return std::isnan(value) ? 0 : value; };
  return std::tuple{
      row.kind,        row.polarization,       row.fft_length,        row.time_s,
      row.drift_hz_s,  row.start_frequency_hz, or_zero(row.period_s), or_zero(row.delay_s),
      row.profile_bins};
}

bool same_signal(const Detection& row, const Detection& expected, double tolerance) {
  const auto close = [&](double Detection::*field) {
    const double value = row.*field;
    const double wanted = expected.*field;
    return std::isnan(wanted) ? std::isnan(value)
                              : std::abs(value - wanted) <= tolerance * std::abs(wanted);
  };
  // A Gaussian's score is a difference of logarithms of some 30 times each chi-square.
  const bool same_score = row.kind == io::Kind::gaussian
                              ? std::abs(row.score - expected.score) <=
                                    tolerance * expected.profile_bins * expected.null_chisqr
                              : close(&Detection::score);
  return identity(row) == identity(expected) && same_score &&
         std::ranges::all_of(std::array{&Detection::power, &Detection::mean_power, &Detection::snr,
                                        &Detection::thresh, &Detection::chisqr,
                                        &Detection::null_chisqr, &Detection::max_power},
                             close) &&
         std::ranges::equal(row.profile, expected.profile,
                            [](int one, int other) { return std::abs(one - other) <= 1; });
}

std::string describe(const Detection& row) {
  return fmt::format(
      "{} pol {} length {} drift {:.6f} at {:.4f} Hz {:.4f} s period {:.5f} delay {:.5f}: power "
      "{:.7g} mean {:.7g} score {:.7g} chi {:.6g}/{:.6g} profile {}",
      io::name_of(row.kind), row.polarization, row.fft_length, row.drift_hz_s,
      row.start_frequency_hz, row.time_s, row.period_s, row.delay_s, row.power, row.mean_power,
      row.score, row.chisqr, row.null_chisqr, row.profile.size());
}

class Complaints {
 public:
  void add(const std::string& what, const Detection* row, const Detection* expected) {
    if (++count_ > 8) return;
    text_ += fmt::format("\n{}\n  engine:    {}\n  reference: {}", what,
                         row != nullptr ? describe(*row) : "none",
                         expected != nullptr ? describe(*expected) : "none");
  }
  [[nodiscard]] testing::AssertionResult verdict() const {
    if (count_ == 0) return testing::AssertionSuccess();
    return testing::AssertionFailure() << count_ << " differences" << text_;
  }

 private:
  int count_ = 0;
  std::string text_;
};

void compare_found(const BlockResult& result, const ReferenceResult& reference, double tolerance,
                   Complaints& complaints) {
  // Two reports of one triplet have one identity.
  using Rows = std::vector<const Detection*>;
  struct Versions {
    Rows engine, lenient, severe;
  };
  std::map<decltype(identity({})), Versions> events;
  for (const auto& row : result.found) events[identity(row)].engine.push_back(&row);
  for (const auto& row : reference.lenient.found) events[identity(row)].lenient.push_back(&row);
  for (const auto& row : reference.severe.found) events[identity(row)].severe.push_back(&row);

  const auto same = [&](const Detection* row, const Detection* expected) {
    return same_signal(*row, *expected, tolerance);
  };
  const auto first = [](const Rows& rows) { return rows.empty() ? nullptr : rows.front(); };
  std::vector<std::pair<const Detection*, const Detection*>> pairs;
  for (const auto& [key, event] : events) {
    if (std::ranges::equal(event.engine, event.lenient, same)) {
      if (!event.engine.empty()) pairs.emplace_back(event.engine.front(), event.lenient.front());
    } else if (!std::ranges::equal(event.engine, event.severe, same)) {
      complaints.add("signal", first(event.engine), first(event.lenient));
    }
  }
  std::ranges::sort(pairs);
  const auto stray =
      std::ranges::is_sorted_until(pairs, {}, [](const auto& pair) { return pair.second; });
  if (stray != pairs.end()) complaints.add("out of order", stray->first, stray->second);
}

}  // namespace

std::size_t BlockResult::count(io::Kind kind) const {
  return std::ranges::count(found, kind, &Detection::kind);
}

BlockResult search_block(engine::Engine& engine, const engine::Plan& plan,
                         std::span<const kernels::Complex> samples) {
  BlockResult result;
  engine.prepare(std::make_shared<const engine::Plan>(plan));
  result.outcome = engine.search(samples, append_to(result.found));
  return result;
}

ReferenceResult reference_search(const engine::Plan& plan,
                                 std::span<const kernels::Complex> samples) {
  std::vector<Series> flat;
  for (std::size_t start = 0; start < samples.size(); start += plan.shape.samples) {
    flat.push_back(reference_flatten(samples.subspan(start, plan.shape.samples), plan.flatten_chunk,
                                     plan.flatten_boxcar));
  }
  ReferenceResult result;
  const auto lenient_callbacks = append_to(result.lenient.found);
  const auto severe_callbacks = append_to(result.severe.found);
  engine::Collector lenient{plan, lenient_callbacks};
  engine::Collector severe{plan, severe_callbacks};
  for (std::uint32_t pass = 0; pass < plan.passes.size() && !severe.overflowed(); ++pass) {
    std::vector<Power> power(flat.size());
    std::ranges::transform(flat, power.begin(), [&](const Series& series) {
      return reference_power(series, plan.shape.sample_rate_hz, plan.passes[pass].drift_hz_s,
                             plan.length_of(pass).fft_length);
    });
    kernels::HitBatch hits = reference_hits(plan, pass, power, -threshold_lean);
    lenient.add(hits);
    hits = reference_hits(plan, pass, power, threshold_lean);
    severe.add(hits);
  }
  result.lenient.outcome = lenient.outcome();
  result.severe.outcome = severe.outcome();
  return result;
}

testing::AssertionResult agrees(const BlockResult& result, const ReferenceResult& reference,
                                double tolerance) {
  Complaints complaints;
  compare_found(result, reference, tolerance, complaints);
  const auto pointer = [](const std::optional<Detection>& row) { return row ? &*row : nullptr; };
  for (std::size_t kind = 0; kind < io::all_kinds.size(); ++kind) {
    const Detection* best = pointer(result.outcome.best[kind]);
    const auto matches = [&](const BlockResult& version) {
      const Detection* expected = pointer(version.outcome.best[kind]);
      if (best == nullptr || expected == nullptr) return best == expected;
      return same_signal(*best, *expected, tolerance);
    };
    if (!matches(reference.lenient) && !matches(reference.severe)) {
      complaints.add("best", best, pointer(reference.lenient.outcome.best[kind]));
    }
  }
  if (result.outcome.overflowed != reference.lenient.outcome.overflowed) {
    complaints.add("only one overflowed", nullptr, nullptr);
  }
  return complaints.verdict();
}

}  // namespace multibeam::test
