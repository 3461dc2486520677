#include "io/results/columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "io/error.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

constexpr bool required = true;

template <auto member>
Column column(std::string_view name, bool needed = false) {
  return number_column<Detection, member>(name, needed);
}

// The column of an enumeration whose values, up to `last`, have a name_of().
template <auto member, auto last>
Column named_column(std::string_view name, std::size_t bytes, bool needed = false) {
  const auto get = [](const Detection& row) { return std::string{name_of(row.*member)}; };
  const auto set = [](Detection& row, std::string_view word) {
    for (int value = 0; value <= static_cast<int>(last); ++value) {
      row.*member = static_cast<decltype(last)>(value);
      if (name_of(row.*member) == word) return;
    }
    const bool is_kind = std::is_same_v<decltype(last), Kind>;
    throw InputError{fmt::format("{} is not {} of detection", in_quotes(word),
                                 is_kind ? "a kind" : "an origin")};
  };
  return {.name = name,
          .type = Column::Type::text,
          .bytes = bytes,
          .text = get,
          .set_text = set,
          .required = needed};
}

// Stored as a float, so that it can be NaN where it does not apply.
Column profile_bins_column() {
  const auto get = [](const Detection& row) {
    return row.profile_bins > 0 ? row.profile_bins : not_applicable;
  };
  const auto set = [](Detection& row, double bins) {
    row.profile_bins = bins > 0 ? static_cast<std::int32_t>(whole_number(bins, 4)) : 0;
  };
  return {.name = "profile_bins", .bytes = sizeof(double), .number = get, .set_number = set};
}

template <class Cell>
void store(double value, char* cell) {
  const auto stored = static_cast<Cell>(value);
  std::memcpy(cell, &stored, sizeof stored);
}

template <class Cell>
double load(const char* cell) {
  Cell stored{};
  std::memcpy(&stored, cell, sizeof stored);
  return static_cast<double>(stored);
}

}  // namespace

const TableLayout& detection_layout() {
  static const TableLayout layout{
      "detections",
      {named_column<&Detection::kind, all_kinds.back()>("kind", 8, required),
       column<&Detection::input>("input"),
       column<&Detection::beam>("beam"),
       column<&Detection::polarization>("polarization"),
       column<&Detection::channel>("channel"),
       column<&Detection::time_s>("time_s", required),
       column<&Detection::mjd>("mjd"),
       column<&Detection::frequency_hz>("frequency_hz", required),
       column<&Detection::start_frequency_hz>("start_frequency_hz", required),
       column<&Detection::drift_hz_s>("drift_hz_s", required),
       column<&Detection::fft_length>("fft_length", required),
       column<&Detection::bandwidth_hz>("bandwidth_hz"),
       column<&Detection::power>("power", required),
       column<&Detection::merged>("merged"),
       column<&Detection::duration_s>("duration_s"),
       column<&Detection::period_s>("period_s"),
       column<&Detection::delay_s>("delay_s"),
       column<&Detection::ra_deg>("ra_deg"),
       column<&Detection::dec_deg>("dec_deg"),
       column<&Detection::mean_power>("mean_power"),
       column<&Detection::snr>("snr"),
       column<&Detection::thresh>("thresh"),
       column<&Detection::sigma>("sigma"),
       column<&Detection::chisqr>("chisqr"),
       column<&Detection::null_chisqr>("null_chisqr"),
       column<&Detection::max_power>("max_power"),
       column<&Detection::score>("score"),
       profile_bins_column(),
       column<&Detection::steadiness>("steadiness"),
       column<&Detection::curvature_hz_s2>("curvature_hz_s2"),
       column<&Detection::coherent_power>("coherent_power"),
       column<&Detection::width_hz>("width_hz"),
       column<&Detection::lines>("lines"),
       column<&Detection::spacing_hz>("spacing_hz"),
       named_column<&Detection::origin, Origin::unstated>("origin", 12)}};
  return layout;
}

std::int64_t whole_number(double value, std::size_t bytes) {
  const double limit = bytes == sizeof(std::int32_t) ? 0x1p31 : 0x1p63;
  const bool fits = std::abs(value) < limit;
  const std::int64_t whole = fits ? static_cast<std::int64_t>(value) : 0;
  if (static_cast<double>(whole) != value) {
    throw InputError{fmt::format("{} is not a whole number in range", value)};
  }
  return whole;
}

std::size_t packed_bytes(std::span<const Column> columns) {
  std::size_t bytes = 0;
  for (const Column& each : columns) bytes += each.bytes;
  return bytes;
}

void pack_row(std::span<const Column> columns, const Detection& row, char* packed) {
  for (const Column& each : columns) {
    switch (each.type) {
      case Column::Type::int32:
        store<std::int32_t>(each.number(row), packed);
        break;
      case Column::Type::int64:
        store<std::int64_t>(each.number(row), packed);
        break;
      case Column::Type::float64:
        store<double>(each.number(row), packed);
        break;
      case Column::Type::text:
        std::fill(packed + each.text(row).copy(packed, each.bytes), packed + each.bytes, '\0');
        break;
    }
    packed += each.bytes;
  }
}

void unpack_row(std::span<const Column> columns, const char* packed, Detection& row) {
  for (const Column& each : columns) {
    switch (each.type) {
      case Column::Type::int32:
        each.set_number(row, load<std::int32_t>(packed));
        break;
      case Column::Type::int64:
        each.set_number(row, load<std::int64_t>(packed));
        break;
      case Column::Type::float64:
        each.set_number(row, load<double>(packed));
        break;
      case Column::Type::text:
        each.set_text(row, {packed, std::find(packed, packed + each.bytes, '\0')});
        break;
    }
    packed += each.bytes;
  }
}

}  // namespace multibeam::io
