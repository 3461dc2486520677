#include "src/search/output/block_report.h"

#include <cstddef>
#include <cstring>
#include <type_traits>

#include "io/error.h"

namespace multibeam::search {
namespace {

// All of a detection's numbers come before its profile.
static_assert(std::is_standard_layout_v<io::Detection>);
constexpr std::size_t number_bytes = offsetof(io::Detection, profile);
// NOLINTNEXTLINE(bugprone-sizeof-container): the member's own size is meant
static_assert(number_bytes + sizeof(io::Detection::profile) == sizeof(io::Detection));

class Encoder {
 public:
  void raw(const void* from, std::size_t size) {
    if (size > 0) bytes.append(static_cast<const char*>(from), size);
  }
  void size_of(const auto& items) {
    const std::uint64_t size = items.size();
    raw(&size, sizeof size);
  }

  std::string bytes;
};

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_{bytes} {}

  void raw(void* to, std::size_t size) {
    require(size);
    if (size > 0) std::memcpy(to, rest_.data(), size);
    rest_.remove_prefix(size);
  }
  void size_of(auto& items) {
    std::uint64_t size = 0;
    raw(&size, sizeof size);
    require(size);
    items.resize(size);
  }

 private:
  void require(std::size_t size) const {
    if (size > rest_.size()) throw io::MachineError{"a block's report is cut short"};
  }

  std::string_view rest_;
};

// One description of the layout serves both directions.
void transfer(auto& coder, auto& report) {
  coder.raw(&report.head, sizeof report.head);
  for (auto* rows : {&report.rows, &report.best}) {
    coder.size_of(*rows);
    for (auto& row : *rows) {
      coder.raw(&row, number_bytes);
      coder.size_of(row.profile);
      coder.raw(row.profile.data(), row.profile.size());
    }
  }
  coder.size_of(report.omissions);
  for (auto& omission : report.omissions) {
    coder.raw(&omission.region, sizeof omission.region);
    coder.raw(&omission.damaged, sizeof omission.damaged);
    coder.size_of(omission.reason);
    coder.raw(omission.reason.data(), omission.reason.size());
  }
}

}  // namespace

std::string encode(const BlockReport& report) {
  Encoder encoder;
  transfer(encoder, report);
  return std::move(encoder.bytes);
}

BlockReport decode_report(std::string_view bytes) {
  Decoder decoder{bytes};
  BlockReport report;
  transfer(decoder, report);
  return report;
}

BlockReport::Head decode_head(std::string_view bytes) {
  BlockReport::Head head;
  Decoder{bytes}.raw(&head, sizeof head);
  return head;
}

}  // namespace multibeam::search
