#include "io/tags.h"

#include <algorithm>

#include "io/text.h"

namespace multibeam::io {
namespace {

constexpr std::size_t none = std::string_view::npos;
constexpr std::string_view spaces = " \t\r\n";

bool is_name_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '_' || letter == '-';
}

std::string_view name_at(std::string_view text, std::size_t start) {
  const std::string_view rest = text.substr(start);
  return {rest.begin(), std::ranges::find_if_not(rest, is_name_letter)};
}

// The element whose '<' is at `start`. No element of these files holds another of its own name.
std::optional<Tag> tag_at(std::string_view text, std::size_t start) {
  text.remove_prefix(start);
  Tag tag{.name = name_at(text, 1)};
  const std::size_t name_end = 1 + tag.name.size();
  const std::size_t bracket = text.find_first_of("<>", name_end);
  if (tag.name.empty() || bracket == none || text[bracket] != '>') return std::nullopt;
  tag.attributes = text.substr(name_end, bracket - name_end);
  const std::size_t body_start = bracket + 1;
  if (tag.attributes.ends_with('/')) {
    tag.whole = text.substr(0, body_start);
    return tag;
  }
  const std::string closing = "</" + std::string{tag.name} + ">";
  const std::size_t body_end = text.find(closing, body_start);
  tag.closed = body_end != none;
  tag.body = text.substr(body_start, tag.closed ? body_end - body_start : none);
  tag.whole = text.substr(0, tag.closed ? body_end + closing.size() : none);
  return tag;
}

// The next '<' that does not lie in an XML comment.
std::size_t next_bracket(std::string_view text, std::size_t from) {
  std::size_t at = text.find('<', from);
  while (at != none && text.substr(at).starts_with("<!--")) {
    at = text.find('<', text.find("-->", at));
  }
  return at;
}

}  // namespace

std::optional<Tag> find_tag(std::string_view text, std::string_view name) {
  for (std::size_t at = next_bracket(text, 0); at != none; at = next_bracket(text, at + 1)) {
    if (name_at(text, at + 1) != name) continue;
    if (auto tag = tag_at(text, at)) return tag;
  }
  return std::nullopt;
}

std::optional<Tag> Tag::find(std::string_view wanted) const { return find_tag(body, wanted); }

std::vector<Tag> Tag::children() const {
  std::vector<Tag> found;
  for (std::size_t at = next_bracket(body, 0); at != none;) {
    const auto tag = tag_at(body, at);
    if (tag) found.push_back(*tag);
    at = next_bracket(body, at + (tag ? tag->whole.size() : 1));
  }
  return found;
}

std::optional<std::string_view> Tag::attribute(std::string_view wanted) const {
  for (std::size_t at = attributes.find(wanted); at != none; at = attributes.find(wanted, at + 1)) {
    std::string_view rest = trim(attributes.substr(at + wanted.size()));
    if ((at > 0 && is_name_letter(attributes[at - 1])) || !rest.starts_with('=')) continue;
    rest = trim(rest.substr(1));
    if (rest.starts_with('"') || rest.starts_with('\'')) {
      return rest.substr(1, rest.find(rest[0], 1) - 1);
    }
    return rest.substr(0, rest.find_first_of(spaces));
  }
  return std::nullopt;
}

std::optional<double> Tag::number(std::string_view wanted) const {
  const auto tag = find(wanted);
  if (!tag || !tag->closed) return std::nullopt;
  return to_number(tag->body.substr(0, tag->body.find('#')));
}

std::vector<std::uint8_t> decode_six_bit(std::string_view body) {
  std::vector<std::uint8_t> bytes(body.size() / 4 * 3 + 3);
  std::uint8_t* out = bytes.data();
  unsigned pending = 0;  // lowest bit first
  unsigned pending_bits = 0;
  for (const char letter : body) {
    if (letter == '\n' || letter == '\r') continue;
    pending |= ((static_cast<unsigned char>(letter) - 0x20U) & 0x3FU) << pending_bits;
    pending_bits += 6;
    if (pending_bits >= 8) {
      *out++ = static_cast<std::uint8_t>(pending);
      pending >>= 8U;
      pending_bits -= 8;
    }
  }
  bytes.resize(out - bytes.data());
  return bytes;
}

}  // namespace multibeam::io
