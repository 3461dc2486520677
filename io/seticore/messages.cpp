#include "io/seticore/messages.h"

#include <capnp/common.h>

#if CAPNP_VERSION < 10000
// Its own headers need this with a compiler from 2023 on.
namespace kj {
inline bool operator==(const char* one, const StringPtr& other) { return other == StringPtr{one}; }
}  // namespace kj
#endif

#include <capnp/message.h>
#include <capnp/serialize.h>
#include <fmt/format.h>

#include <cmath>
#include <map>

#include "io/text.h"
#include "schema.capnp.h"

namespace multibeam::io::seticore {
namespace {

constexpr std::int64_t word_bytes = sizeof(capnp::word);

// Where each segment of the message at `start` begins, and where the last ends. Empty if the file
// holds no whole message there.
std::vector<std::int64_t> segments_at(const InputFile& file, std::int64_t start) {
  constexpr std::uint32_t most_segments = 512;  // as in Cap'n Proto's own readers
  std::uint32_t last = 0;
  if (file.size() - start < word_bytes) return {};
  file.read(start, std::as_writable_bytes(std::span{&last, 1}));
  const std::int64_t table_bytes = (std::int64_t{last} + 3) / 2 * word_bytes;
  if (last >= most_segments || file.size() - start < table_bytes) return {};
  std::vector<std::uint32_t> words(last + 1);
  file.read(start + 4, std::as_writable_bytes(std::span{words}));
  std::vector<std::int64_t> edges{start + table_bytes};
  edges.reserve(words.size() + 1);
  for (const std::uint32_t each : words) edges.push_back(edges.back() + each * word_bytes);
  if (words.front() == 0 || edges.back() > file.size()) edges.clear();
  return edges;
}

// Reads a segment only when it is asked for, which spares a table its pixels.
class Message final : public capnp::MessageReader {
 public:
  Message(const InputFile& file, std::int64_t start)
      : MessageReader{{.traversalLimitInWords = static_cast<std::uint64_t>(file.size())}},
        file_{file},
        edges_{segments_at(file, start)} {}

  kj::ArrayPtr<const capnp::word> getSegment(capnp::uint id) override {
    if (std::size_t{id} + 1 >= edges_.size()) return nullptr;
    const auto [place, is_new] = segments_.try_emplace(id);
    kj::Array<capnp::word>& words = place->second;
    if (is_new) {
      words = kj::heapArray<capnp::word>((edges_[id + 1] - edges_[id]) / word_bytes);
      file_.read(edges_[id], std::as_writable_bytes(std::span{words.begin(), words.size()}));
    }
    return words;
  }

 private:
  const InputFile& file_;
  std::vector<std::int64_t> edges_;
  std::map<capnp::uint, kj::Array<capnp::word>> segments_;
};

[[noreturn]] void refuse_message(const InputFile& file, std::size_t index, std::string_view fault) {
  refuse_file(file.path(), fmt::format("its message {} {}; copy the file again", index + 1, fault));
}

void put(const Signal& signal, schema::Signal::Builder to) {
  to.setFrequencyMhz(signal.frequency_hz / 1e6);
  to.setFineChannel(signal.fine_channel);
  to.setDriftSteps(signal.drift_steps);
  to.setDriftHzS(signal.drift_hz_s);
  to.setSnr(signal.snr);
  to.setCoarseChannel(signal.coarse_channel);
  to.setBeam(signal.beam);
  to.setRows(signal.rows);
  to.setPower(signal.power);
  to.setIncoherentPower(signal.incoherent_power);
}

Signal signal_in(schema::Signal::Reader from) {
  return {from.getFrequencyMhz() * 1e6,
          from.getDriftHzS(),
          from.getCoarseChannel(),
          from.getFineChannel(),
          from.getRows(),
          from.getDriftSteps(),
          from.getBeam(),
          from.getSnr(),
          from.getPower(),
          from.getIncoherentPower()};
}

// A hit's scan and a stamp have these fields alike.
template <class Builder>
void put(const Window& window, Builder to) {
  to.setSourceName(window.source_name);
  to.setRaHours(window.ra_deg / 15);
  to.setDecDeg(window.dec_deg);
  to.setTelescopeId(window.telescope_id);
  to.setFirstChannelMhz(window.first_channel_hz / 1e6);
  to.setChannelStepMhz(window.channel_step_hz / 1e6);
  to.setRowS(window.row_s);
  to.setRows(window.rows);
  to.setChannels(window.channels);
  to.setCoarseChannel(window.coarse_channel);
  to.setFirstFineChannel(window.first_fine_channel);
}

template <class Reader>
Window window_in(Reader from) {
  return {from.getSourceName().cStr(),
          15 * from.getRaHours(),
          from.getDecDeg(),
          from.getTelescopeId(),
          from.getFirstChannelMhz() * 1e6,
          from.getChannelStepMhz() * 1e6,
          from.getRowS(),
          from.getRows(),
          from.getChannels(),
          from.getCoarseChannel(),
          from.getFirstFineChannel()};
}

// With so many floats in each cell, in a message of so many bytes.
bool is_possible(const Window& window, double floats, std::int64_t bytes) {
  return std::isfinite(window.first_channel_hz) && std::isnormal(window.channel_step_hz) &&
         std::isnormal(window.row_s) && window.row_s > 0 && window.rows > 0 &&
         window.channels >= 0 &&
         4 * floats * window.rows * window.channels <= static_cast<double>(bytes);
}

void put(std::span<const float> values, capnp::List<float>::Builder to) {
  for (unsigned index = 0; const float value : values) to.set(index++, value);
}

// False if they are not as many.
bool take(capnp::List<float>::Reader from, std::span<float> values) {
  if (from.size() != values.size()) return false;
  for (unsigned index = 0; float& value : values) value = from[index++];
  return true;
}

std::string bytes_of(capnp::MessageBuilder& message) {
  const kj::Array<capnp::word> words = capnp::messageToFlatArray(message);
  return {words.asChars().begin(), words.asChars().size()};
}

}  // namespace

std::string message_of(const Hit& hit) {
  capnp::MallocMessageBuilder message;
  schema::Hit::Builder root = message.initRoot<schema::Hit>();
  put(hit.signal, root.initSignal());
  schema::Scan::Builder scan = root.initScan();
  put(hit.window, scan);
  scan.setStartMjd(hit.start_mjd);
  scan.setBeam(hit.beam);
  put(std::span{hit.power}, scan.initPixels(hit.power.size()));
  return bytes_of(message);
}

std::string message_of(const Stamp& stamp) {
  capnp::MallocMessageBuilder message;
  schema::Stamp::Builder root = message.initRoot<schema::Stamp>();
  put(stamp.signal, root.initSignal());
  put(stamp.window, root);
  root.setStartUnixS(stamp.start_unix_s);
  root.setPolarizations(stamp.polarizations);
  root.setAntennas(stamp.antennas);
  root.setFftLength(stamp.fft_length);
  root.setFirstCoarseChannel(stamp.first_coarse_channel);
  root.setObservationId(stamp.observation_id);
  root.setWriter(stamp.writer);
  const std::span parts{reinterpret_cast<const float*>(stamp.voltages.data()),
                        2 * stamp.voltages.size()};
  put(parts, root.initVoltages(parts.size()));
  return bytes_of(message);
}

bool is_hits_file(const std::filesystem::path& path) {
  return lower_case(path.extension().string()) == ".hits";
}

bool is_stamps_file(const std::filesystem::path& path) {
  const std::string ending = lower_case(path.extension().string());
  return ending == ".stamps" || ending == ".stamp";
}

MessageFile::MessageFile(const std::filesystem::path& path) : file_{path} {
  for (auto edges = segments_at(file_, 0); !edges.empty(); edges = segments_at(file_, edges.back()))
    starts_.push_back(edges.back());
  if (size() == 0 && ends_early()) refuse_message(file_, 0, "is cut short, or is not seticore's");
}

Hit MessageFile::hit(std::size_t index, Values values) const try {
  Message message{file_, starts_[index]};
  const schema::Hit::Reader root = message.getRoot<schema::Hit>();
  const schema::Scan::Reader scan = root.getScan();
  Hit hit{signal_in(root.getSignal()), window_in(scan), scan.getStartMjd(), scan.getBeam()};
  if (!is_possible(hit.window, 1, starts_[index + 1] - starts_[index]) ||
      !std::isfinite(hit.signal.frequency_hz + hit.signal.drift_hz_s + hit.start_mjd)) {
    refuse_message(file_, index, "describes no hit");
  }
  if (values == Values::skipped) return hit;
  hit.power.resize(std::size_t{1} * hit.window.rows * hit.window.channels);
  if (!take(scan.getPixels(), hit.power)) refuse_message(file_, index, "lacks some of its pixels");
  return hit;
} catch (const kj::Exception&) {
  refuse_message(file_, index, "is damaged");
}

Stamp MessageFile::stamp(std::size_t index, Values values) const try {
  Message message{file_, starts_[index]};
  const schema::Stamp::Reader root = message.getRoot<schema::Stamp>();
  Stamp stamp{signal_in(root.getSignal()),  window_in(root),
              root.getStartUnixS(),         root.getPolarizations(),
              root.getAntennas(),           root.getFftLength(),
              root.getFirstCoarseChannel(), root.getObservationId().cStr(),
              root.getWriter().cStr()};
  const Window& window = stamp.window;
  if (stamp.polarizations < 1 || stamp.antennas < 1 || window.channels < 1 ||
      !is_possible(window, 2.0 * stamp.polarizations * stamp.antennas,
                   starts_[index + 1] - starts_[index])) {
    refuse_message(file_, index, "describes no stamp");
  }
  if (values == Values::skipped) return stamp;
  stamp.voltages.resize(std::size_t{1} * window.rows * window.channels * stamp.polarizations *
                        stamp.antennas);
  if (!take(root.getVoltages(),
            {reinterpret_cast<float*>(stamp.voltages.data()), 2 * stamp.voltages.size()})) {
    refuse_message(file_, index, "lacks some of its voltages");
  }
  return stamp;
} catch (const kj::Exception&) {
  refuse_message(file_, index, "is damaged");
}

}  // namespace multibeam::io::seticore
