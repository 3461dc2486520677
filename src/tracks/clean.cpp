#include "src/tracks/clean.h"

#include <algorithm>
#include <utility>

#include "src/tracks/index.h"
#include "src/tracks/leakage.h"

namespace multibeam::tracks {

std::vector<Cause> clean(std::vector<Trace> strongest_first, std::size_t rows_in_all) {
  Index rows{std::move(strongest_first)};
  const std::size_t searches = std::max(rows_in_all, rows.size());
  std::vector<Cause> causes;
  causes.reserve(rows.size());
  for (const std::uint32_t position : rows.by_rank()) {
    const Trace& row = rows[position];
    Leaks leaks{row};
    std::uint32_t chief = row.rank;
    double most = 0;
    const auto rank_in_all = static_cast<std::uint32_t>(row.rank * (searches / rows.size()));
    rows.search(corridor_of(row, row.is_spike() ? row.duration_s / 2 : 0),
                Index::effort(searches, rank_in_all), [&](std::uint32_t other) {
                  Trace source = rows[other];
                  source.excess = causes[source.rank].residual;
                  if (const double leaked = leaks.add(source); leaked > most) {
                    most = leaked;
                    chief = causes[source.rank].signal;
                  }
                });
    const bool is_copy = leaks.explain_it();
    const double residual = row.excess - (is_copy ? leaks.total() : 0);
    causes.push_back({is_copy ? chief : row.rank, static_cast<float>(std::max(residual, 0.0))});
    if (residual > 0) rows.show(position);
  }
  return causes;
}

}  // namespace multibeam::tracks
