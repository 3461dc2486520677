#include "io/spectra/sigproc_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <vector>

#include "io/text.h"

namespace multibeam::io {
namespace {

constexpr auto integer_keys = std::to_array<std::string_view>(
    {"nchans", "nifs", "nbits", "data_type", "telescope_id", "machine_id", "nbeams", "ibeam",
     "barycentric", "pulsarcentric", "nsamples", "nbins"});
constexpr auto real_keys =
    std::to_array<std::string_view>({"fch1", "foff", "tstart", "tsamp", "src_raj", "src_dej",
                                     "az_start", "za_start", "refdm", "period"});
constexpr auto text_keys = std::to_array<std::string_view>({"source_name", "rawdatafile"});

bool is_among(const auto& keys, std::string_view key) { return std::ranges::count(keys, key) > 0; }

bool is_known_key(std::string_view key) {
  constexpr auto others = std::to_array<std::string_view>(
      {"signed", "fchannel", "HEADER_START", "FREQUENCY_START", "FREQUENCY_END", "HEADER_END"});
  return is_among(integer_keys, key) || is_among(real_keys, key) || is_among(text_keys, key) ||
         is_among(others, key);
}

class Cursor {
 public:
  explicit Cursor(const InputFile& file) : file_{file} {}

  [[nodiscard]] std::int64_t offset() const { return offset_; }

  template <class Value>
  Value take() {
    Value value;
    const std::string_view bytes = take_bytes(sizeof value);
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  std::string take_text() {
    constexpr std::uint32_t longest = 4096;
    const auto size = take<std::uint32_t>();
    if (size > longest) refuse_as_damaged(offset_ - 4);
    return std::string{take_bytes(size)};
  }

  // An unknown key's value has no stated size, but the next known key shows where it ends.
  void skip_to_known_key() {
    constexpr std::int64_t farthest = 1 << 16;
    constexpr std::uint32_t longest_key = 16;
    const std::int64_t first = offset_;
    for (std::int64_t at = first; at < first + farthest; offset_ = ++at) {
      const auto size = take<std::uint32_t>();
      if (size > longest_key || !is_known_key(take_bytes(size))) continue;
      offset_ = at;
      return;
    }
    refuse_as_damaged(first);
  }

  [[noreturn]] void refuse_as_damaged(std::int64_t offset) const {
    refuse_file(file_.path(),
                fmt::format("its header is damaged at byte {}; copy the file again", offset));
  }

 private:
  std::string_view take_bytes(std::int64_t count) {
    constexpr std::int64_t most_bytes = 32 << 20;  // room for a list of a million channels
    if (offset_ + count > file_.size()) {
      refuse_file(file_.path(), "ends inside its header; it was cut short, so copy it again");
    }
    if (offset_ + count > most_bytes) {
      refuse_file(file_.path(), "has a header of over 32 MiB; check that it is the right file");
    }
    if (offset_ + count > std::ssize(head_)) {
      head_ = file_.read_up_to(0, 2 * (offset_ + count) + 1024);
    }
    offset_ += count;
    return std::string_view{head_}.substr(offset_ - count, count);
  }

  const InputFile& file_;
  std::string head_;
  std::int64_t offset_ = 0;
};

void take_channel_list(const std::vector<double>& channels_mhz, const InputFile& file,
                       SigprocHeader& header) {
  const double step_mhz =
      (channels_mhz.back() - channels_mhz.front()) / static_cast<double>(channels_mhz.size() - 1);
  for (std::size_t i = 0; i < channels_mhz.size(); ++i) {
    const double even_mhz = channels_mhz.front() + static_cast<double>(i) * step_mhz;
    if (!(std::abs(channels_mhz[i] - even_mhz) <= 0.01 * std::abs(step_mhz))) {
      refuse_file(file.path(), "its channels are not evenly spaced; split it into bands that are");
    }
  }
  header.numbers["fch1"] = channels_mhz.front();
  header.numbers["foff"] = step_mhz;
  header.numbers.try_emplace("nchans", channels_mhz.size());
}

template <class Value>
void append(std::string& bytes, Value value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void append_text(std::string& bytes, std::string_view text) {
  append(bytes, static_cast<std::uint32_t>(text.size()));
  bytes += text;
}

}  // namespace

std::optional<double> SigprocHeader::number(const std::string& key) const {
  const auto found = numbers.find(key);
  return found == numbers.end() ? std::nullopt : std::optional{found->second};
}

std::pair<SigprocHeader, std::int64_t> read_sigproc_header(const InputFile& file) {
  SigprocHeader header;
  std::vector<double> channels_mhz;
  Cursor cursor{file};
  for (std::string key; (key = cursor.take_text()) != "HEADER_END";) {
    if (is_among(integer_keys, key)) {
      header.numbers[key] = cursor.take<std::int32_t>();
    } else if (is_among(real_keys, key)) {
      header.numbers[key] = cursor.take<double>();
    } else if (is_among(text_keys, key)) {
      header.texts[key] = cursor.take_text();
    } else if (key == "signed") {
      header.numbers[key] = cursor.take<std::int8_t>();
    } else if (key == "fchannel") {
      channels_mhz.push_back(cursor.take<double>());
    } else if (!is_known_key(key)) {
      if (key.empty() || printable(key) != key) cursor.refuse_as_damaged(cursor.offset());
      if (header.unknown_key.empty()) header.unknown_key = key;
      cursor.skip_to_known_key();
    }
  }
  if (channels_mhz.size() > 1) take_channel_list(channels_mhz, file, header);
  return {std::move(header), cursor.offset()};
}

std::string sigproc_header_bytes(const SigprocHeader& header) {
  constexpr std::size_t longest_text = 79;  // SIGPROC's own reader has no room for more
  std::string bytes{sigproc_signature};
  for (const auto& [key, text] : header.texts) {
    append_text(bytes, key);
    append_text(bytes, text.substr(0, longest_text));
  }
  for (const auto& [key, number] : header.numbers) {
    append_text(bytes, key);
    if (is_among(integer_keys, key)) {
      append(bytes, static_cast<std::int32_t>(number));
    } else {
      append(bytes, number);
    }
  }
  append_text(bytes, "HEADER_END");
  return bytes;
}

bool is_sigproc_integer(std::string_view key) { return is_among(integer_keys, key); }

double from_packed_angle(double packed) {
  const double size = std::abs(packed);
  const double minutes = std::fmod(std::floor(size / 100), 100);
  return std::copysign(std::floor(size / 10000) + minutes / 60 + std::fmod(size, 100) / 3600,
                       packed);
}

double to_packed_angle(double angle) {
  const double seconds = std::round(std::abs(angle) * 3600e6) / 1e6;
  const double minutes = std::fmod(std::floor(seconds / 60), 60);
  return std::copysign(std::floor(seconds / 3600) * 10000 + minutes * 100 + std::fmod(seconds, 60),
                       angle);
}

}  // namespace multibeam::io
