#pragma once

#include <tbb/concurrent_vector.h>

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <vector>

#include "io/results/candidates.h"
#include "src/scans/pointings.h"
#include "src/tracks/clean.h"
#include "src/tracks/index.h"
#include "src/tracks/parallel.h"

// The detections of all scans, sorted into signals. The steps of sifting join these, and note what
// they find out. Until the verdict, ON and OFF scans are treated alike.
namespace multibeam::sift {

using scans::Pointings;
using tracks::none;
using tracks::Poll;
using tracks::Trace;

// Rows, by their position in Signals.
using Rows = boost::container::small_vector<std::uint32_t, 8>;

// What is known of a row beyond its own columns.
struct Findings {
  std::vector<std::uint32_t> beams;  // the other pointings that show it at once
  std::vector<std::uint32_t>
      seen_in;           // pointings of other scans that show it, by no row of its own
  int seen_on_path = 0;  // how many of those show it on its path
  std::uint32_t alias_of = none, image_of = none, family_of = none;
  std::int64_t own_lines = 0;      // that its row stands for, if that is a comb's
  std::uint32_t best_fold = none;  // of a pulse train
  std::int64_t lines = 0;          // of the comb that it was joined with
  double spacing_hz = io::not_applicable;
  double period_s = io::not_applicable;  // of a train that only its teeth show
  double cn0_hz = io::not_applicable;
  double curvature_hz_s2 = io::not_applicable;
  double coherent_ratio = io::not_applicable;
};

// A row that no stronger one explains is a root. A signal is named after its head, which is its
// most significant root. Nothing depends on the order of the rows. Several threads may call what is
// const, and note things of different rows.
class Signals {
 public:
  // Each row goes to what explains it at its own time. Trace::row numbers the rows from 0.
  Signals(std::vector<Trace> rows, Pointings& pointings, Poll poll);

  [[nodiscard]] const Trace& operator[](std::uint32_t row) const { return rows_[row]; }
  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(rows_.size()); }
  [[nodiscard]] std::span<const std::uint32_t> by_rank() const { return rows_.by_rank(); }
  [[nodiscard]] Pointings& pointings() { return pointings_; }
  [[nodiscard]] const Pointings& pointings() const { return pointings_; }
  [[nodiscard]] const Poll& poll() const { return poll_; }
  [[nodiscard]] std::uint32_t scan(std::uint32_t row) const {
    return pointings_.scan(rows_[row].pointing);
  }

  [[nodiscard]] const tracks::Cause& cause(std::uint32_t row) const { return causes_[row]; }
  [[nodiscard]] bool is_root(std::uint32_t row) const { return causes_[row].signal == row; }
  [[nodiscard]] bool is_head(std::uint32_t row) const { return toward_head_[row] == row; }
  [[nodiscard]] std::uint32_t head(std::uint32_t row) const;
  // Of the row's signal, the most significant first.
  [[nodiscard]] Rows roots(std::uint32_t row) const;
  // Whether what is seen of a root elsewhere counts for its signal.
  [[nodiscard]] bool speaks(std::uint32_t row) const {
    return next_root_[row] != none && (rows_[row].is_line() || !rows_[head(row)].is_steady());
  }
  // Whether its signal is known to keep its drift, and so is no stationary line.
  [[nodiscard]] bool moves_on(std::uint32_t row) const { return moves_on_[head(row)]; }

  // Makes one signal of two. On a straight track, it may then be known to move on.
  void join(std::uint32_t a, std::uint32_t b);
  void join_on_track(std::uint32_t a, std::uint32_t b);
  // The weaker signal's rows are counted for the stronger, but give no evidence.
  void absorb(std::uint32_t stronger, std::uint32_t weaker);

  // The faintest rows of a flood are compared with few others.
  [[nodiscard]] bool is_in_depths(std::uint32_t row) const {
    return effort(row) == tracks::Index::least_effort;
  }
  // Calls visit(other) for the rows with power of their own that may touch the corridor. Returns
  // whether it found them all, as it does except in a flood.
  template <class Visit>
  bool search(std::uint32_t row, const tracks::Corridor& corridor, const Visit& visit) const {
    return rows_.search(corridor, effort(row), visit);
  }

  void for_each_row(const std::function<void(std::uint32_t)>& body) const;
  void for_each_head(const std::function<void(std::uint32_t)>& body) const;

  [[nodiscard]] io::Flags& flags(std::uint32_t row) { return flags_[row]; }
  [[nodiscard]] io::Flags flags(std::uint32_t row) const { return flags_[row]; }
  // Those of the first of these roots, and `multibeam` if any of them has it.
  [[nodiscard]] io::Flags flags(const Rows& roots) const;
  Findings& note(std::uint32_t row);
  [[nodiscard]] const Findings& findings(std::uint32_t row) const;
  // A test that could flag it was cut short.
  void leave_unchecked(std::uint32_t row) { unchecked_[row] = 1; }
  [[nodiscard]] bool is_unchecked(std::uint32_t row) const { return unchecked_[row] != 0; }

  // The scans that show these roots' signal, in rising order.
  [[nodiscard]] Rows scans_showing(const Rows& roots) const;

 private:
  [[nodiscard]] std::size_t effort(std::uint32_t row) const {
    return tracks::Index::effort(root_count_, rows_[row].rank);
  }
  std::uint32_t shorten_way_to_head(std::uint32_t row);

  Pointings& pointings_;
  Poll poll_;
  std::vector<tracks::Cause> causes_;
  tracks::Index rows_;
  std::size_t root_count_ = 0;
  std::vector<std::uint32_t> toward_head_;
  std::vector<std::uint32_t> next_root_;  // each signal's roots form a ring
  std::vector<bool> moves_on_;            // by head
  std::vector<io::Flags> flags_;
  std::vector<std::uint8_t> unchecked_;
  std::vector<std::uint32_t> findings_at_;
  tbb::concurrent_vector<Findings> findings_;
};

}  // namespace multibeam::sift
