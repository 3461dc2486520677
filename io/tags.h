#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace multibeam::io {

// An element of the XML-like text in SETI@home's files, which an XML parser would refuse for its
// unquoted attributes and bare '&'. It views the text and owns nothing.
struct Tag {
  std::string_view name;
  std::string_view attributes;  // as written
  std::string_view body;        // between the opening and the closing tag
  std::string_view whole;       // with both tags
  bool closed = true;           // if not, it runs to the end of the text

  // The first element of that name, at any depth.
  [[nodiscard]] std::optional<Tag> find(std::string_view wanted) const;
  // The elements directly inside, in order.
  [[nodiscard]] std::vector<Tag> children() const;

  [[nodiscard]] std::optional<std::string_view> attribute(std::string_view wanted) const;
  // The number that the first such element holds; nothing if it is absent or holds no number.
  [[nodiscard]] std::optional<double> number(std::string_view wanted) const;
};

// The first element of that name in `text`, at any depth.
std::optional<Tag> find_tag(std::string_view text, std::string_view name);

// The bytes of a body in the "x-setiathome" encoding, which has six bits to a character.
std::vector<std::uint8_t> decode_six_bit(std::string_view body);

}  // namespace multibeam::io
