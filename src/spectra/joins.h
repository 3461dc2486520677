#pragma once

#include <unordered_map>
#include <vector>

#include "src/spectra/piece.h"

namespace multibeam::spectra {

// The pieces that have been taken out of a slab, and which of them are one line.
class Joins {
 public:
  // The earlier pieces of which this one is more.
  [[nodiscard]] std::vector<int> continued_by(const Piece& piece) const;
  void add(Piece piece, const std::vector<int>& continued);

  struct Line {
    Piece* first = nullptr;
    int pieces = 0;
  };
  // Without those that turned out to be many narrow ones.
  [[nodiscard]] std::vector<Line> lines();

 private:
  [[nodiscard]] std::vector<int> near(const Piece& piece) const;
  [[nodiscard]] int first_of(int piece) const;

  std::vector<Piece> pieces_;
  std::vector<int> earlier_;           // a piece of the same line, or itself if it is the first
  std::vector<double> powers_within_;  // of the other lines that were later found on it
  std::unordered_map<int, std::vector<int>> by_stretch_;
};

}  // namespace multibeam::spectra
