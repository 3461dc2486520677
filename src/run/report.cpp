#include "src/run/report.h"

#include <array>
#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/common.hpp>
#include <sstream>

#include "io/error.h"

// The fields and their padding are those of version 2 of the journal.
namespace multibeam::run {
namespace {

template <std::size_t bytes>
using Padding = std::array<char, bytes>;

void transfer(auto& archive, Report::Head& head) {
  archive(head.task, head.part);
  for (bool* flag : {&head.last, &head.overflowed, &head.damaged, &head.empty}) {
    std::uint8_t byte = *flag;
    archive(byte);
    *flag = byte != 0;
  }
}

// No list is longer than the record that holds it, which keeps a bad size from costing memory.
void transfer_list(auto& archive, auto& items, std::size_t most, const auto& transfer_item) {
  std::uint64_t size = items.size();
  archive(size);
  if (size > most) throw cereal::Exception{"a list is too long"};
  items.resize(size);
  for (auto& item : items) transfer_item(item);
}

void transfer(auto& archive, Report& report, std::size_t most) {
  const auto plain = [&](auto& value) { archive(value); };
  transfer(archive, report.head);
  for (auto* rows : {&report.rows, &report.best}) {
    transfer_list(archive, *rows, most, [&](io::Detection& row) {
      archive(row.kind, Padding<3>{}, row.input, row.beam, row.polarization, row.channel,
              Padding<4>{}, row.time_s, row.mjd, row.frequency_hz, row.start_frequency_hz,
              row.drift_hz_s, row.fft_length, row.bandwidth_hz, row.power, row.merged,
              row.duration_s, row.ra_deg, row.dec_deg, row.period_s, row.delay_s, row.mean_power,
              row.snr, row.thresh, row.sigma, row.chisqr, row.null_chisqr, row.max_power, row.score,
              row.steadiness, row.profile_bins, Padding<4>{});
      transfer_list(archive, row.profile, most, plain);
    });
  }
  transfer_list(archive, report.omissions, most, [&](io::Omission& omission) {
    io::Region& region = omission.region;
    std::uint8_t damaged = omission.damaged;
    archive(region.beam, region.polarization, region.channel, Padding<4>{}, region.start_s,
            region.end_s, region.low_hz, region.high_hz, damaged);
    omission.damaged = damaged != 0;
    transfer_list(archive, omission.reason, most, plain);
  });
}

// Each later version adds its columns to the end of a report, so an earlier one just stops sooner.
void transfer_version3(auto& archive, Report& report) {
  for (io::Detection& row : report.rows) archive(row.curvature_hz_s2, row.coherent_power);
}

void transfer_version4(auto& archive, Report& report) {
  for (auto* rows : {&report.rows, &report.best}) {
    for (io::Detection& row : *rows) archive(row.width_hz, row.lines, row.spacing_hz);
  }
  for (io::Omission& omission : report.omissions) archive(omission.share);
}

template <class Value>
Value decode(const std::string& bytes, const auto&... more) {
  std::istringstream stream{bytes};
  cereal::BinaryInputArchive archive{stream};
  Value value;
  try {
    transfer(archive, value, more...);
    if constexpr (std::is_same_v<Value, Report>) {
      if (stream.peek() != EOF) transfer_version3(archive, value);
      if (stream.peek() != EOF) transfer_version4(archive, value);
    }
  } catch (const cereal::Exception&) {
    throw io::MachineError{"a task's report is cut short"};
  }
  return value;
}

}  // namespace

std::string encode(Report report) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive archive{stream};
  transfer(archive, report, SIZE_MAX);
  transfer_version3(archive, report);
  transfer_version4(archive, report);
  return std::move(stream).str();
}

Report decode_report(const std::string& bytes) { return decode<Report>(bytes, bytes.size()); }

Report::Head decode_head(std::string_view bytes) {
  return decode<Report::Head>(std::string{bytes.substr(0, sizeof(Report::Head))});
}

}  // namespace multibeam::run
