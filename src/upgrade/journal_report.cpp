// The fields and their padding are those that were written. Nothing here may change.
#include "src/upgrade/journal_report.h"

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>

#include "src/upgrade/origin.h"

namespace multibeam::upgrade {

void read_journal_report(std::istream& stream, std::size_t bytes, std::vector<io::Detection>& rows,
                         std::vector<io::Detection>& best, std::vector<io::Omission>& omissions) {
  cereal::BinaryInputArchive archive{stream};
  const auto sized = [&](auto& list) -> auto& {
    std::uint64_t size = 0;
    archive(size);
    if (size > bytes) throw cereal::Exception{"a list is too long"};
    list.resize(size);
    return list;
  };
  std::array<char, 4> padding{};
  for (auto* list : {&rows, &best}) {
    for (io::Detection& row : sized(*list)) {
      std::array<std::uint8_t, 4> kind{};
      archive(kind, row.input, row.beam, row.polarization, row.channel, padding, row.time_s,
              row.mjd, row.frequency_hz, row.start_frequency_hz, row.drift_hz_s, row.fft_length,
              row.bandwidth_hz, row.power, row.merged, row.duration_s, row.ra_deg, row.dec_deg,
              row.period_s, row.delay_s, row.mean_power, row.snr, row.thresh, row.sigma, row.chisqr,
              row.null_chisqr, row.max_power, row.score, row.steadiness, row.profile_bins, padding);
      if (kind[0] >= io::all_kinds.size()) throw cereal::Exception{"a kind is unknown"};
      row.kind = io::all_kinds[kind[0]];
      for (std::uint8_t& point : sized(row.profile)) archive(point);
    }
  }
  for (io::Omission& omission : sized(omissions)) {
    io::Region& region = omission.region;
    std::uint8_t damaged = 0;
    archive(region.beam, region.polarization, region.channel, padding, region.start_s, region.end_s,
            region.low_hz, region.high_hz, damaged);
    omission.damaged = damaged != 0;
    for (char& letter : sized(omission.reason)) archive(letter);
  }
  const bool is_version3 = stream.peek() != EOF;
  for (io::Detection& row : rows) {
    if (is_version3) archive(row.curvature_hz_s2, row.coherent_power);
    row.origin = origin_of(row);
  }
}

}  // namespace multibeam::upgrade
