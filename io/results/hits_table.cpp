// seticore's .hits: one Cap'n Proto message for each row, without the pixels around it.
#include <capnp/common.h>

#if CAPNP_VERSION < 10000
// Its own headers need this with a compiler from 2023 on.
namespace kj {
inline bool operator==(const char* one, const StringPtr& other) { return other == StringPtr{one}; }
}  // namespace kj
#endif

#include <capnp/message.h>
#include <capnp/serialize.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "hits.capnp.h"
#include "io/kind_table.h"
#include "io/output_file.h"
#include "io/results/candidates.h"
#include "io/results/formats.h"
#include "io/site.h"

namespace multibeam::io {
namespace {

std::int32_t nearest_int32(double value) {
  return std::isnan(value) ? 0
                           : static_cast<std::int32_t>(std::round(std::clamp(value, -2e9, 2e9)));
}

class HitsWriter final : public TableWriter {
 public:
  HitsWriter(const std::filesystem::path& path, const TableLayout& layout, const RunRecord& record,
             bool overwrite)
      : file_{path, overwrite},
        inputs_{record.inputs},
        of_candidates_{&layout == &candidate_layout()} {}

  void add(const Detection& row) override {
    if (!traits_of(row.kind).has_frequency) return;
    static const InputRecord unknown;
    capnp::MallocMessageBuilder message;
    describe(row, row.input < std::ssize(inputs_) ? inputs_[row.input] : unknown,
             message.initRoot<hits::Hit>());
    const kj::Array<capnp::word> words = capnp::messageToFlatArray(message);
    file_.write({words.asChars().begin(), words.asChars().size()});
  }

  void finish(const RunRecord& /*record*/, const BestSignals& /*best*/) override { file_.commit(); }

 private:
  // As if a filterbank held the row's time alone, in channels of its resolution.
  void describe(const Detection& row, const InputRecord& input, hits::Hit::Builder hit) const {
    const RecordingInfo& info = input.info;
    const double step_hz = input.filterbank ? input.filterbank->channel_step_hz : row.bandwidth_hz;
    const double row_s = input.filterbank ? input.filterbank->row_s : 1 / row.bandwidth_hz;
    const double duration_s = strongest_duration_s(row, input);
    const std::int32_t rows = std::max(nearest_int32(duration_s / row_s), 1);
    const double first_hz = row.frequency_hz - row.drift_hz_s * (duration_s - row_s) / 2;
    const ChannelPlace place = place_of(first_hz, row, input);
    const double padded_s = (std::bit_ceil(static_cast<unsigned>(rows)) - 1) * row_s;
    const double ratio = of_candidates_ ? static_cast<const Candidate&>(row).coherent_ratio : 0;

    hits::Signal::Builder signal = hit.initSignal();
    signal.setFrequencyMhz(first_hz / 1e6);
    signal.setFineChannel(nearest_int32(place.fine));
    signal.setDriftSteps(nearest_int32(row.drift_hz_s * padded_s / step_hz));
    signal.setDriftHzS(row.drift_hz_s);
    signal.setSnr(static_cast<float>(snr_of(row, input)));
    signal.setCoarseChannel(nearest_int32(place.coarse));
    signal.setBeam(row.beam);
    signal.setRows(rows);
    signal.setPower(static_cast<float>(row.power - 1));
    signal.setIncoherentPower(static_cast<float>(ratio > 0 ? (row.power - 1) / ratio : 0));

    hits::Scan::Builder scan = hit.initScan();
    const bool named = info.antennas > 0 && row.beam < std::ssize(info.beams);
    scan.setSourceName(named ? info.beams[row.beam].name : info.source_name);
    scan.setFirstChannelMhz(first_hz / 1e6);
    scan.setChannelStepMhz(step_hz / 1e6);
    scan.setStartMjd(info.start_time ? to_mjd(*info.start_time, row.time_s - duration_s / 2) : 0);
    scan.setRowS(row_s);
    scan.setRaHours(row.ra_deg / 15);
    scan.setDecDeg(row.dec_deg);
    scan.setTelescopeId(sigproc_id_of(info.site).value_or(-1));
    scan.setRows(rows);
    scan.initPixels(0);
    scan.setCoarseChannel(signal.getCoarseChannel());
    scan.setFirstFineChannel(signal.getFineChannel());
    scan.setBeam(row.beam);
  }

  OutputFile file_;
  std::vector<InputRecord> inputs_;
  bool of_candidates_;
};

}  // namespace

std::unique_ptr<TableWriter> create_hits_table(const std::filesystem::path& path,
                                               const TableLayout& layout, const RunRecord& record,
                                               bool overwrite) {
  return std::make_unique<HitsWriter>(path, layout, record, overwrite);
}

}  // namespace multibeam::io
