#pragma once

#include <cstdint>
#include <vector>

#include "src/sift/pointings.h"
#include "src/tracks/clean.h"
#include "src/tracks/index.h"
#include "src/tracks/parallel.h"

namespace multibeam::sift {

using tracks::Index;
using tracks::Poll;
using tracks::Trace;

// Sorts the rows of each target into signals. Rows are named by their position in the index, and a
// group after its head. The outcome does not depend on the order of the rows.
class Groups {
 public:
  // First each row goes to what explains it at its own time. Those that nothing does, the roots,
  // are then linked through time. Trace::row numbers the rows from 0.
  Groups(std::vector<Trace> rows, const Pointings& pointings, const Poll& poll);

  // By significance. Searches find the rows that hold power of their own.
  [[nodiscard]] const Index& rows() const { return rows_; }
  // Its most significant root.
  [[nodiscard]] std::uint32_t head(std::uint32_t row) const { return head_[row]; }
  [[nodiscard]] bool is_root(std::uint32_t row) const { return causes_[row].signal == row; }
  // Whether what is seen of it elsewhere can flag its group.
  [[nodiscard]] bool speaks_for_group(std::uint32_t row) const {
    return is_root(row) && (rows_[row].is_lasting() || !rows_[head(row)].is_steady());
  }
  // Whether its group is known to keep its drift, and so is no stationary line.
  [[nodiscard]] bool moves_on(std::uint32_t row) const { return moves_on_[head(row)]; }
  [[nodiscard]] std::size_t effort(const Trace& row) const {
    return Index::effort(roots_, row.rank);
  }
  // The faintest rows of a flood are only linked along their tracks, and compared between beams.
  [[nodiscard]] bool is_in_depths(const Trace& row) const {
    return effort(row) == Index::least_effort;
  }

 private:
  using NextDetections = std::array<std::uint32_t, 2>;  // before and after

  template <class Mismatch>
  void seek_next(std::uint32_t root, const tracks::Corridor& corridor, const Mismatch& mismatch,
                 NextDetections& next) const;
  void link(const Pointings& pointings, const Poll& poll);
  void join_combs();
  void join_tangles(std::span<const NextDetections> straight);
  std::uint32_t find(std::uint32_t row);
  void unite(std::uint32_t a, std::uint32_t b);

  std::vector<tracks::Cause> causes_;
  Index rows_;
  std::vector<std::uint32_t> head_;
  std::vector<bool> moves_on_;
  std::size_t roots_ = 0;
};

}  // namespace multibeam::sift
