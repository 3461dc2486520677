#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "src/cutout/cut.h"
#include "src/cutout/decimator.h"

namespace multibeam::cutout {
namespace {

// What is kept of one segment of the whole.
struct Piece {
  io::Segment segment;
  std::int64_t stored_end = 0;  // of that segment
  std::int64_t first = 0;       // as stored
  std::int64_t end = 0;
  std::int64_t center_bin = 0;
};

Interval common_part(Interval a, Interval b) {
  return {std::max(a.low, b.low), std::min(a.high, b.high)};
}

class RecordingPart final : public io::Recording {
 public:
  RecordingPart(io::Recording& whole, const CutRequest& request)
      : whole_{whole},
        original_{whole.info()},
        band_hz_{request.frequency_hz.value_or(Interval{-HUGE_VAL, HUGE_VAL})},
        beams_{request.beams},
        info_{original_} {
    choose_pieces(request.time_s.value_or(Interval{0, HUGE_VAL}), request.channel);
    if (pieces_.empty()) refuse_empty_cut(original_.path);
    if (channels_.size() == 1) choose_factor();
    if (beams_.empty()) {
      beams_.resize(original_.beams.size());
      std::iota(beams_.begin(), beams_.end(), 0);
    }
    describe();
  }

  [[nodiscard]] const io::RecordingInfo& info() const override { return info_; }

  void read(io::StreamIndex stream, std::int64_t first, std::span<io::Sample> out) override {
    stream = {beams_.at(stream.beam), stream.polarization, channels_.at(stream.channel)};
    while (!out.empty()) {
      const auto next =
          std::ranges::upper_bound(info_.segments, first, {}, &io::Segment::sample_start);
      const std::int64_t end =
          next == info_.segments.end() ? first + std::ssize(out) : next->sample_start;
      const std::int64_t count = std::min(std::ssize(out), end - first);
      read_piece(pieces_[next - info_.segments.begin() - 1], stream,
                 first - (next - 1)->sample_start, out.first(count));
      first += count;
      out = out.subspan(count);
    }
  }

 private:
  // What a channel holds of the band that is wanted, relative to its 0 Hz.
  [[nodiscard]] Interval wanted_hz(int channel, const io::Segment& segment) const {
    const double zero_hz = original_.center_frequency_hz[channel] + segment.frequency_offset_hz;
    return common_part(passband_hz(original_), {band_hz_.low - zero_hz, band_hz_.high - zero_hz});
  }

  void choose_pieces(Interval time_s, std::optional<int> only_channel) {
    const std::vector<io::Segment>& segments = original_.segments;
    std::vector<bool> used(original_.center_frequency_hz.size());
    for (std::size_t index = 0; index < segments.size(); ++index) {
      const io::Segment& segment = segments[index];
      const std::int64_t end =
          index + 1 < segments.size() ? segments[index + 1].sample_start : original_.samples;
      const auto sample_at = [&](double when_s) {
        return segment.sample_start +
               std::llround(std::clamp<double>((when_s - segment.time_s) * original_.sample_rate_hz,
                                               0, end - segment.sample_start));
      };
      const Piece piece{segment, end, sample_at(time_s.low), sample_at(time_s.high)};
      bool wanted = false;
      for (int channel = 0; channel < std::ssize(used) && piece.end > piece.first; ++channel) {
        if (channel != only_channel.value_or(channel)) continue;
        if (wanted_hz(channel, segment).width() > 0) wanted = used[channel] = true;
      }
      if (wanted) pieces_.push_back(piece);
    }
    for (int channel = 0; channel < std::ssize(used); ++channel) {
      if (used[channel]) channels_.push_back(channel);
    }
  }

  void choose_factor() {
    const double rate_hz = original_.sample_rate_hz;
    double widest_hz = 0;
    for (const Piece& piece : pieces_) {
      widest_hz = std::max(widest_hz, wanted_hz(channels_[0], piece.segment).width());
    }
    while (factor_ < Decimator::most_factor &&
           widest_hz <= Decimator::flat_share * rate_hz / (2 * factor_)) {
      factor_ *= 2;
    }
    if (factor_ == 1) return;
    decimator_.emplace(factor_);
    // Past the channel's edge lies its other edge, or its mirror image.
    const Interval passband = passband_hz(original_);
    const double half_hz = rate_hz / factor_ / 2;
    for (Piece& piece : pieces_) {
      const double margin_hz = Decimator::flat_share * half_hz;
      const double center_hz = std::clamp(wanted_hz(channels_[0], piece.segment).middle(),
                                          passband.low + margin_hz, passband.high - margin_hz);
      piece.center_bin = std::llround(center_hz / bin_hz());
    }
  }

  [[nodiscard]] double bin_hz() const {
    return original_.sample_rate_hz / factor_ / Decimator::frame_samples;
  }

  // A work unit's band is not centred on 0 Hz, and a part has no header to say so.
  [[nodiscard]] double shift_hz(const Piece& piece) const {
    if (decimator_) return static_cast<double>(piece.center_bin) * bin_hz();
    return original_.work_unit ? passband_hz(original_).middle() : 0;
  }

  void describe() {
    const auto start_s = [&](const Piece& piece) {
      return piece.segment.time_s + static_cast<double>(piece.first - piece.segment.sample_start) /
                                        original_.sample_rate_hz;
    };
    const auto tuning_hz = [&](const Piece& piece) {
      return piece.segment.frequency_offset_hz + shift_hz(piece);
    };
    info_.sample_rate_hz /= factor_;
    info_.real_valued &= factor_ == 1;
    info_.narrowed |= factor_ > 1;
    info_.work_unit = std::nullopt;
    if (info_.start_time) info_.start_time = io::time_after(*info_.start_time, start_s(pieces_[0]));
    info_.beams.clear();
    for (const int beam : beams_) info_.beams.push_back(original_.beams.at(beam));
    if (info_.first_channel || original_.center_frequency_hz.size() > 1) {
      info_.first_channel = info_.first_channel.value_or(0) + channels_.front();
    }
    info_.center_frequency_hz.clear();
    for (const int channel : channels_) {
      info_.center_frequency_hz.push_back(original_.center_frequency_hz[channel] +
                                          tuning_hz(pieces_[0]));
    }
    info_.segments.clear();
    info_.samples = 0;
    for (const Piece& piece : pieces_) {
      info_.segments.push_back({info_.samples, start_s(piece) - start_s(pieces_[0]),
                                tuning_hz(piece) - tuning_hz(pieces_[0])});
      info_.samples += std::max<std::int64_t>((piece.end - piece.first) / factor_, 1);
    }
  }

  void read_piece(const Piece& piece, io::StreamIndex stream, std::int64_t first,
                  std::span<io::Sample> out) {
    // The filter reaches beyond the piece, into the rest of its segment or into zeros.
    const auto source = [&](std::int64_t from, std::span<io::Sample> samples) {
      from += piece.first;
      const std::int64_t begin = std::max(from, piece.segment.sample_start);
      const std::int64_t end = std::min(from + std::ssize(samples), piece.stored_end);
      if (end - begin < std::ssize(samples)) std::ranges::fill(samples, io::Sample{});
      if (begin < end) whole_.read(stream, begin, samples.subspan(begin - from, end - begin));
    };
    if (decimator_) return decimator_->read(source, piece.center_bin, first, out);
    source(first, out);
    const double turns_per_sample = shift_hz(piece) / original_.sample_rate_hz;
    if (turns_per_sample == 0) return;
    for (io::Sample& sample : out) {
      const double turns = turns_per_sample * static_cast<double>(first++);
      sample *= io::Sample{std::polar(1.0, -2 * std::numbers::pi * turns)};
    }
  }

  io::Recording& whole_;
  const io::RecordingInfo& original_;
  Interval band_hz_;
  std::vector<int> beams_;
  std::vector<int> channels_;
  std::vector<Piece> pieces_;
  int factor_ = 1;
  std::optional<Decimator> decimator_;
  io::RecordingInfo info_;
};

}  // namespace

std::unique_ptr<io::Recording> cut(io::Recording& whole, const CutRequest& request) {
  return std::make_unique<RecordingPart>(whole, request);
}

}  // namespace multibeam::cutout
