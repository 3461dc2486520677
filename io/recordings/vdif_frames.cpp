#include "io/recordings/vdif_frames.h"

#include <algorithm>
#include <map>
#include <utility>

namespace multibeam::io {
namespace {

constexpr std::int64_t longest_header_bytes = 32;

// The offset of the first header from `begin` to `end` that `accept` takes, or else `end`.
std::int64_t search_headers(const InputFile& file, std::int64_t begin, std::int64_t end,
                            const auto& accept) {
  constexpr std::int64_t step_bytes = 1 << 14;
  for (; begin < end; begin += step_bytes) {
    const std::string piece = file.read_up_to(begin, step_bytes + longest_header_bytes);
    for (std::int64_t at = 0; at < std::min({step_bytes, end - begin, std::ssize(piece)}); ++at) {
      const auto header = VdifHeader::parse(std::string_view{piece}.substr(at));
      if (header && accept(*header, begin + at)) return begin + at;
    }
  }
  return end;
}

bool mark_sequences(const std::vector<VdifFrame*>& frames) {
  std::map<std::int64_t, VdifFrame*> latest;  // by thread
  for (VdifFrame* frame : frames) {
    frame->in_sequence = false;
    VdifFrame* const before = std::exchange(latest[frame->thread], frame);
    if (before == nullptr) continue;
    if (frame->second == before->second && frame->frame_in_second == before->frame_in_second + 1) {
      before->in_sequence = frame->in_sequence = true;
    } else if (frame->second == before->second + 1 && frame->frame_in_second == 0) {
      frame->in_sequence = before->in_sequence || before->frame_in_second == 0;
    }
  }
  return 2 * std::ranges::count_if(frames, &VdifFrame::in_sequence) > std::ssize(frames);
}

void mark_sequences(VdifFrames& list) {
  std::vector<VdifFrame*> frames;
  frames.reserve(list.frames.size());
  for (VdifFrame& frame : list.frames) frames.push_back(&frame);
  if (mark_sequences(frames)) return;
  list.shuffled = true;
  std::ranges::sort(frames, {}, [](const VdifFrame* frame) { return *frame; });
  if (mark_sequences(frames)) return;
  for (VdifFrame& frame : list.frames) frame.in_sequence = true;  // too few to judge by
}

}  // namespace

std::optional<VdifHeader> find_vdif_header(const InputFile& file, std::int64_t bytes,
                                           int witnesses) {
  const auto is_borne_out = [&](const VdifHeader& header, std::int64_t offset) {
    if (header.is_invalid() || header.frame_bytes() <= header.bytes() ||
        !header.has_known_depth()) {
      return false;
    }
    int like = 0;
    for (const int index : {1, 2, 3}) {
      const auto next = VdifHeader::read(file, offset + index * header.frame_bytes());
      if (next && next->is_like(header) && !next->repeats(header)) ++like;
    }
    return like >= witnesses;
  };
  const std::int64_t end = std::min(bytes, file.size());
  const std::int64_t offset = search_headers(file, 0, end, is_borne_out);
  return offset < end ? VdifHeader::read(file, offset) : std::nullopt;
}

VdifFrames list_vdif_frames(const InputFile& file, const VdifHeader& model) {
  const std::int64_t frame_bytes = model.frame_bytes();
  const auto is_like = [&](const VdifHeader& header, std::int64_t /*offset*/) {
    return header.is_like(model);
  };
  VdifFrames list;
  std::int64_t searched_from = 0;  // the samples of the last frame, which may be short
  for (std::int64_t at = 0; at < file.size();) {
    const std::optional<VdifHeader> header = VdifHeader::read(file, at);
    if (header && header->is_like(model)) {
      list.ends_inside_frame = at + frame_bytes > file.size();
      searched_from = at + model.bytes();
      if (!header->is_invalid() && !list.ends_inside_frame) {
        list.frames.push_back({header->second(), header->frame_in_second(), header->thread(),
                               searched_from, header->tuning()});
      }
      at += frame_bytes;
      continue;
    }
    const std::int64_t next = search_headers(file, searched_from, file.size(), is_like);
    if (next < at) {
      if (!list.frames.empty() && list.frames.back().offset == searched_from)
        list.frames.pop_back();
      ++list.damaged;
    } else if (next == file.size() && next - at < frame_bytes) {
      list.ends_inside_frame = true;
    } else {
      // A frame that is marked invalid may have any header.
      for (; at < next; at += frame_bytes) {
        const std::optional<VdifHeader> skipped = VdifHeader::read(file, at);
        if (!skipped || !skipped->is_invalid() || at + frame_bytes > next) ++list.damaged;
      }
    }
    at = next;
  }
  mark_sequences(list);
  return list;
}

std::int64_t frames_per_second(const VdifFrames& list, std::int64_t frame_bytes) {
  std::int64_t last = -1;
  std::int64_t last_second = 0;
  for (const VdifFrame& frame : list.frames) {
    if (!frame.in_sequence) continue;
    last = std::max(last, frame.frame_in_second);
    last_second = std::max(last_second, frame.second);
  }
  // The true last frame of a second may be the damaged one, so the next second must follow at once,
  // or else two frames must agree.
  int ends = 0;
  for (std::size_t i = 0; i < list.frames.size(); ++i) {
    const VdifFrame& frame = list.frames[i];
    if (frame.frame_in_second != last || frame.second >= last_second) continue;
    const bool wraps = i + 1 < list.frames.size() && list.frames[i + 1].frame_in_second == 0 &&
                       list.frames[i + 1].second == frame.second + 1 &&
                       list.frames[i + 1].offset == frame.offset + frame_bytes;
    if (wraps || list.shuffled || ++ends > 1) return last + 1;
  }
  return 0;
}

}  // namespace multibeam::io
