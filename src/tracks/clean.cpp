#include "src/tracks/clean.h"

#include <algorithm>
#include <utility>

#include "src/tracks/index.h"
#include "src/tracks/leakage.h"

namespace multibeam::tracks {
namespace {

// What the rows before one put into it.
struct Account {
  explicit Account(const Trace& row)
      : corridor{corridor_of(row, row.is_spike() ? row.duration_s / 2 : 0)},
        leaks{row},
        chief{row.rank} {}

  void add(Trace source, const Cause& its) {
    source.excess = its.residual;
    if (const double leaked = leaks.add(source); leaked > most) {
      most = leaked;
      chief = its.signal;
    }
  }

  Corridor corridor;
  Leaks leaks;
  std::uint32_t chief;
  double most = 0;
};

}  // namespace

// Rows go in batches. Nearly all the work is to compare them with earlier batches, and the cores
// share that.
std::vector<Cause> clean(std::vector<Trace> strongest_first, std::size_t rows_in_all) {
  constexpr std::size_t batch_rows = 128, rows_at_a_time = 2;
  Index rows{std::move(strongest_first)};
  const std::size_t searches = std::max(rows_in_all, rows.size());
  std::vector<Cause> causes;
  causes.reserve(rows.size());
  std::vector<Account> accounts;
  std::vector<std::uint32_t> shown;  // of this batch
  while (causes.size() < rows.size()) {
    const std::span batch =
        rows.by_rank().subspan(causes.size(), std::min(batch_rows, rows.size() - causes.size()));
    accounts.clear();
    for (const std::uint32_t position : batch) accounts.emplace_back(rows[position]);
    for_each(
        batch.size(), causes.empty() ? batch_rows : rows_at_a_time, {}, [&](std::size_t index) {
          const auto rank_in_all =
              static_cast<std::uint32_t>(rows[batch[index]].rank * (searches / rows.size()));
          Account& account = accounts[index];
          rows.search(
              account.corridor, Index::effort(searches, rank_in_all),
              [&](std::uint32_t other) { account.add(rows[other], causes[rows[other].rank]); });
        });
    shown.clear();
    for (std::size_t index = 0; index < batch.size(); ++index) {
      const Trace& row = rows[batch[index]];
      Account& account = accounts[index];
      for (const std::uint32_t other : shown) {
        if (rows.may_touch(other, account.corridor))
          account.add(rows[other], causes[rows[other].rank]);
      }
      const bool is_copy = account.leaks.explain_it();
      const double residual = row.excess - (is_copy ? account.leaks.total() : 0);
      causes.push_back(
          {is_copy ? account.chief : row.rank, static_cast<float>(std::max(residual, 0.0))});
      if (residual > 0) rows.show(shown.emplace_back(batch[index]));
    }
  }
  return causes;
}

}  // namespace multibeam::tracks
