#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace multibeam::io {

enum class Kind : std::uint8_t { spike, autocorr, gaussian, pulse, triplet, carrier };

inline constexpr std::array all_kinds{Kind::spike, Kind::autocorr, Kind::gaussian,
                                      Kind::pulse, Kind::triplet,  Kind::carrier};

constexpr std::size_t index_of(Kind kind) { return static_cast<std::size_t>(kind); }

constexpr std::string_view name_of(Kind kind) {
  constexpr std::array names{"spike", "autocorr", "gaussian", "pulse", "triplet", "carrier"};
  return names.at(index_of(kind));
}

constexpr std::optional<Kind> kind_named(std::string_view name) {
  for (const Kind kind : all_kinds) {
    if (name_of(kind) == name) return kind;
  }
  return std::nullopt;
}

class KindSet {
 public:
  constexpr KindSet() = default;
  constexpr KindSet(std::initializer_list<Kind> kinds) {
    for (const Kind kind : kinds) insert(kind);
  }
  constexpr void insert(Kind kind) { bits_ |= 1U << index_of(kind); }
  constexpr void erase(Kind kind) { bits_ &= ~(1U << index_of(kind)); }
  [[nodiscard]] constexpr bool contains(Kind kind) const {
    return (bits_ >> index_of(kind) & 1U) != 0;
  }
  [[nodiscard]] constexpr bool empty() const { return bits_ == 0; }
  bool operator==(const KindSet&) const = default;

 private:
  unsigned bits_ = 0;
};

}  // namespace multibeam::io
