#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "io/detection.h"

namespace multibeam::sift {

// Holds the columns of millions of detections exactly, in under half the memory of the rows: a cell
// that does not apply takes no room, and one that a float holds takes four bytes.
class RowStore {
 public:
  // Returns the row's number, from 0.
  std::uint32_t add(const io::Detection& row);
  // Fills a default-constructed row.
  void fetch(std::uint32_t number, io::Detection& row) const;
  void prefetch(std::uint32_t number) const {
    __builtin_prefetch(starts_[number]);
    __builtin_prefetch(starts_[number] + 64);
  }
  [[nodiscard]] std::size_t size() const { return starts_.size(); }

 private:
  std::vector<std::vector<char>> pages_;
  std::deque<const char*> starts_;
};

}  // namespace multibeam::sift
