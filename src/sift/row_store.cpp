#include "src/sift/row_store.h"

#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "io/error.h"
#include "io/results/columns.h"

namespace multibeam::sift {
namespace {

constexpr std::size_t page_bytes = 1 << 20;

// Bit n stands for column n.
struct Header {
  std::uint64_t floats = 0;
  std::uint64_t doubles = 0;
  io::Kind kind{};
  io::Origin origin{};
};
constexpr std::size_t header_bytes =
    2 * sizeof(std::uint64_t) + sizeof(io::Kind) + sizeof(io::Origin);
constexpr std::size_t most_row_bytes = header_bytes + 64 * sizeof(double);

template <class Value>
void put(Value value, char*& place) {
  std::memcpy(place, &value, sizeof value);
  place += sizeof value;
}

template <class Value>
Value take(const char*& place) {
  Value value;
  std::memcpy(&value, place, sizeof value);
  place += sizeof value;
  return value;
}

}  // namespace

std::uint32_t RowStore::add(const io::Detection& row) {
  if (starts_.size() == std::numeric_limits<std::int32_t>::max()) {
    throw io::InputError{"sift takes at most 2 billion detections; sift fewer files at a time"};
  }
  std::array<char, most_row_bytes> packed;
  char* end = packed.data() + header_bytes;
  Header header{.kind = row.kind, .origin = row.origin};
  for (std::uint64_t bit = 1; const io::Column& column : io::detection_layout().columns) {
    const double value = column.number != nullptr ? column.number(row) : io::not_applicable;
    if (std::abs(value) < 1e38 && static_cast<float>(value) == value) {
      put(static_cast<float>(value), end);
      header.floats |= bit;
    } else if (!std::isnan(value)) {
      put(value, end);
      header.doubles |= bit;
    }
    bit <<= 1;
  }
  std::memcpy(packed.data(), &header, header_bytes);
  if (pages_.empty() || pages_.back().size() + most_row_bytes > page_bytes) {
    pages_.emplace_back().reserve(page_bytes);
  }
  std::vector<char>& page = pages_.back();
  starts_.push_back(page.data() + page.size());
  page.insert(page.end(), packed.data(), end);
  return static_cast<std::uint32_t>(starts_.size() - 1);
}

void RowStore::fetch(std::uint32_t number, io::Detection& row) const {
  const char* place = starts_[number];
  const auto floats = take<std::uint64_t>(place);
  const auto doubles = take<std::uint64_t>(place);
  row.kind = take<io::Kind>(place);
  row.origin = take<io::Origin>(place);
  for (std::uint64_t bit = 1; const io::Column& column : io::detection_layout().columns) {
    if ((floats & bit) != 0) column.set_number(row, take<float>(place));
    if ((doubles & bit) != 0) column.set_number(row, take<double>(place));
    bit <<= 1;
  }
}

}  // namespace multibeam::sift
