#include "src/run/report.h"

#include <cereal/archives/binary.hpp>
#include <sstream>

#include "io/error.h"
#include "io/results/columns.h"
#include "src/upgrade/journal_report.h"

// A report is its head, how many columns its rows have, the rows as io::pack_row() gives them, and
// the omissions. A journal that was resumed also holds the reports of the release that began it.
namespace multibeam::run {
namespace {

// Added to the number of columns. Earlier reports have their number of rows in that place.
constexpr std::uint64_t by_columns = std::uint64_t{1} << 63;

void transfer_flag(auto& archive, bool& flag) {
  std::uint8_t byte = flag ? 1 : 0;
  archive(byte);
  flag = byte != 0;
}

void transfer(auto& archive, Report::Head& head) {
  archive(head.task, head.part);
  for (bool* flag : {&head.last, &head.overflowed, &head.damaged, &head.empty}) {
    transfer_flag(archive, *flag);
  }
}

// No list is longer than the report that holds it, which keeps a bad size from costing memory.
template <class Archive>
void transfer(Archive& archive, Report& report, std::span<const io::Column> columns,
              std::size_t most) {
  const auto sized = [&](auto& list) -> auto& {
    std::uint64_t size = list.size();
    archive(size);
    if (size > most) throw cereal::Exception{"a list is too long"};
    list.resize(size);
    return list;
  };
  std::string packed(io::packed_bytes(columns), 0);
  for (auto* rows : {&report.rows, &report.best}) {
    for (io::Detection& row : sized(*rows)) {
      if constexpr (Archive::is_saving::value) io::pack_row(columns, row, packed.data());
      archive(cereal::binary_data(packed.data(), packed.size()));
      if constexpr (Archive::is_loading::value) io::unpack_row(columns, packed.data(), row);
      for (std::uint8_t& point : sized(row.profile)) archive(point);
    }
  }
  for (io::Omission& omission : sized(report.omissions)) {
    io::Region& region = omission.region;
    archive(region.beam, region.polarization, region.channel, region.start_s, region.end_s,
            region.low_hz, region.high_hz, omission.share);
    transfer_flag(archive, omission.damaged);
    for (char& letter : sized(omission.reason)) archive(letter);
  }
}

Report decode(const std::string& bytes, bool head_only) try {
  std::istringstream stream{bytes};
  cereal::BinaryInputArchive archive{stream};
  Report report;
  transfer(archive, report.head);
  if (head_only) return report;
  const std::streampos body = stream.tellg();
  const std::span all{io::detection_layout().columns};
  std::uint64_t columns = 0;
  archive(columns);
  if (columns < by_columns) {
    upgrade::read_journal_report(stream.seekg(body), bytes.size(), report.rows, report.best,
                                 report.omissions);
  } else if (columns - by_columns <= all.size()) {
    transfer(archive, report, all.first(columns - by_columns), bytes.size());
  } else {
    throw io::MachineError{"a task's report is from a later release; use that one"};
  }
  return report;
} catch (const cereal::Exception&) {
  throw io::MachineError{"a task's report is cut short"};
} catch (const io::InputError& error) {
  throw io::MachineError{std::string{"a task's report is damaged: "} + error.what()};
}

}  // namespace

std::string encode(Report report) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive archive{stream};
  const std::vector<io::Column>& columns = io::detection_layout().columns;
  transfer(archive, report.head);
  archive(by_columns + columns.size());
  transfer(archive, report, columns, SIZE_MAX);
  return std::move(stream).str();
}

Report decode_report(const std::string& bytes) { return decode(bytes, false); }

Report::Head decode_head(std::string_view bytes) {
  return decode(std::string{bytes.substr(0, sizeof(Report::Head))}, true).head;
}

}  // namespace multibeam::run
