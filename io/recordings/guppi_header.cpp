#include "io/recordings/guppi_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/recordings/format.h"
#include "io/recordings/limits.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

constexpr std::size_t card_bytes = 80;
constexpr std::size_t key_bytes = 8;

std::string_view value_in(std::string_view card) {
  const std::string_view value = trim(card.substr(key_bytes + 1));
  if (value.starts_with('\'')) return trim(value.substr(1, value.find('\'', 1) - 1));
  return trim(value.substr(0, value.find('/')));  // a comment may follow
}

bool is_text(std::string_view card) {
  return std::ranges::all_of(card, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

}  // namespace

bool GuppiHeader::starts_with_card(std::string_view bytes) {
  return bytes.size() >= card_bytes && bytes[0] != ' ' && bytes[key_bytes] == '=' &&
         is_text(bytes.substr(0, card_bytes));
}

std::optional<GuppiHeader> GuppiHeader::read(const InputFile& file, std::int64_t offset) {
  constexpr std::size_t cards_per_read = 128;
  GuppiHeader header;
  header.path_ = file.path();
  header.offset_ = offset;
  std::string piece;
  for (std::size_t count = 0; count < limits::guppi_header_cards; ++count) {
    const std::size_t at = count % cards_per_read * card_bytes;
    if (at == 0) piece = file.read_up_to(offset + header.bytes_, cards_per_read * card_bytes);
    if (piece.size() < at + card_bytes) return std::nullopt;
    const std::string_view card = std::string_view{piece}.substr(at, card_bytes);
    header.bytes_ += card_bytes;
    const std::string_view key = trim(card.substr(0, key_bytes));
    if (!is_text(key)) header.refuse("is not text");
    if (key == "END") {
      header.bytes_ = header.padded(header.bytes_);
      return header;
    }
    if (card[key_bytes] == '=') header.cards_.emplace(key, value_in(card));
  }
  header.refuse(fmt::format("has no END within the limit of {} cards", limits::guppi_header_cards));
}

std::optional<GuppiHeader> GuppiHeader::sound_at(const InputFile& file, std::int64_t offset) {
  try {
    std::optional<GuppiHeader> header = read(file, offset);
    if (header && header->layout().samples > 0) return header;
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it is damaged
  }
  return std::nullopt;
}

// Every header has BLOCSIZE, and starts where the cards before that one do.
std::optional<GuppiHeader> GuppiHeader::find(const InputFile& file, std::int64_t from) {
  constexpr std::string_view key = "BLOCSIZE=";
  constexpr std::int64_t step_bytes = 1 << 16;
  constexpr auto card = static_cast<std::int64_t>(card_bytes);
  for (std::int64_t at = from; at < file.size();) {
    const std::size_t found = file.read_up_to(at, step_bytes + key.size()).find(key);
    if (found == std::string::npos) {
      at += step_bytes;
      continue;
    }
    at += static_cast<std::int64_t>(found);
    std::int64_t start = at++;
    while (start - card >= from && starts_with_card(file.read_up_to(start - card, card_bytes))) {
      start -= card;
    }
    if (auto header = sound_at(file, start)) return header;
    from = at;
  }
  return std::nullopt;
}

std::string GuppiHeader::text(std::string_view key) const {
  const auto card = cards_.find(key);
  return card == cards_.end() ? "" : card->second;
}

std::optional<double> GuppiHeader::number(std::string_view key) const {
  const std::string value = text(key);
  const auto parsed = to_number(value);
  if (!parsed && !value.empty())
    refuse(fmt::format("gives {} as {}, not a number", key, in_quotes(value)));
  return parsed;
}

double GuppiHeader::required_number(std::string_view key) const {
  if (const auto value = number(key)) return *value;
  refuse(fmt::format("has no {}", key));
}

std::int64_t GuppiHeader::integer(std::string_view key,
                                  std::optional<std::int64_t> if_absent) const {
  const std::string value = text(key);
  if (value.empty() && if_absent) return *if_absent;
  if (value.empty()) refuse(fmt::format("has no {}", key));
  const auto parsed = to_integer(value);
  if (!parsed || *parsed < 0)
    refuse(fmt::format("gives {} as {}, not a count", key, in_quotes(value)));
  return *parsed;
}

std::int64_t GuppiHeader::padded(std::int64_t bytes) const {
  if (number("DIRECTIO").value_or(0) == 0) return bytes;
  return (bytes + direct_io_bytes - 1) / direct_io_bytes * direct_io_bytes;
}

GuppiLayout GuppiHeader::layout() const {
  GuppiLayout layout{.antennas = std::max<std::int64_t>(integer("NANTS", 1), 1),
                     .polarizations = std::min<std::int64_t>(integer("NPOL"), 2),
                     .bits = integer("NBITS", 8),
                     .overlap = integer("OVERLAP", 0),
                     .block_bytes = integer("BLOCSIZE"),
                     .floating = text("DATATYPE") == "FLOAT",
                     .time_major = text("PKTFMT") == "SIMPLE" || integer("CHANMAJ", 0) != 0,
                     .sample_s = number("TBIN").value_or(0),
                     .bandwidth_hz = required_number("OBSBW") * 1e6};
  if (text("SMPLTYPE").starts_with('F')) refuse_power(path_, "a beamformer's detected output");
  // A beamformer keeps its input's NANTS, and counts all its beams even if each has its own file.
  if (const std::int64_t beams = integer("NBEAMS", integer("NBEAM", 0));
      beams > 0 && layout.floating) {
    const double channels = std::abs(layout.bandwidth_hz) * layout.sample_s;
    layout.antennas =
        std::abs(channels / static_cast<double>(integer("OBSNCHAN")) - 1) < 0.25 ? 1 : beams;
  }
  if (integer("OBSNCHAN") % layout.antennas != 0)
    refuse("has an OBSNCHAN that NANTS does not divide");
  layout.channels = integer("OBSNCHAN") / layout.antennas;
  require_dimensions(path_, layout.antennas, layout.polarizations, layout.channels);
  if (layout.floating
          ? layout.bits != 16 && layout.bits != 32
          : layout.bits != 2 && layout.bits != 4 && layout.bits != 8 && layout.bits != 16) {
    refuse(
        fmt::format("has {}-bit {}, where integers of 2 to 16 bits or floats of 16 or 32 are read",
                    layout.bits, layout.floating ? "floats" : "integers"));
  }
  if (layout.block_bytes > limits::guppi_block_bytes ||
      layout.block_bytes * 8 % layout.frame_bits() != 0) {
    refuse(fmt::format(
        "has a BLOCSIZE that is past the limit of {} or is not a whole number of samples",
        size_text(limits::guppi_block_bytes)));
  }
  layout.samples = layout.block_bytes * 8 / layout.frame_bits();
  if (layout.advance() <= 0) refuse("leaves no samples in a block after OVERLAP");
  return layout;
}

void GuppiHeader::refuse(std::string_view problem) const {
  refuse_file(path_,
              fmt::format("the GUPPI header at byte {} {}; correct it, or copy the file again",
                          offset_, problem));
}

}  // namespace multibeam::io
