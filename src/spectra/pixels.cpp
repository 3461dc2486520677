#include "src/spectra/pixels.h"

#include <algorithm>
#include <utility>

#include "kernels/cpu/dedrift.h"

namespace multibeam::spectra {

Channels Pixels::Block::part(int index) const {
  const auto start = [&](std::int64_t part) {
    return channels.first + static_cast<int>((part * channels.count() + parts - 1) / parts);
  };
  return parts == 1 ? channels : Channels{start(index), start(index + 1)};
}

int Pixels::Block::part_of(int channel) const {
  if (parts == 1) return 0;
  return static_cast<int>(std::int64_t{channel - channels.first} * parts / channels.count());
}

Pixels::Pixels(std::span<float> power, int rows, int block_channels)
    : power_{power},
      rows_{rows},
      channels_{static_cast<int>(power.size() / rows)},
      block_channels_{block_channels} {
  for (int first = 0; first < channels_; first += block_channels) {
    blocks_.push_back({clipped({first, first + block_channels})});
  }
}

int Pixels::block_of(double channel) const {
  return static_cast<int>(std::clamp(channel + 0.5, 0.0, channels_ - 1.0)) / block_channels_;
}

Channels Pixels::clipped(Channels channels) const {
  return {std::clamp(channels.first, 0, channels_), std::clamp(channels.end, 0, channels_)};
}

Channels Pixels::whole_blocks(Channels channels) const {
  return {blocks_[block_of(channels.first)].channels.first,
          blocks_[block_of(channels.end - 1)].channels.end};
}

const Pixels::Block& Pixels::measured(int index) {
  Block& block = blocks_[index];
  if (block.measured) return block;
  block.measured = true;
  block.lines.resize(static_cast<std::size_t>(rows_) * block.parts);
  for (int at = 0; at < std::ssize(block.lines); ++at) {
    const Channels part = block.part(at % block.parts);
    const kernels::NoiseLine line =
        kernels::cpu::measure_noise(row(at / block.parts).subspan(part.first, part.count()));
    // If signals have taken all of its pixels, the last measurement stands.
    if (line.per_sigma > 0) block.lines[at] = line;
  }
  return block;
}

std::span<const kernels::NoiseLine> Pixels::lines_of(int block) { return measured(block).lines; }

LocalNoise Pixels::noise_at(int row, double channel) {
  channel = std::clamp(channel, 0.0, channels_ - 1.0);
  const Block& block = measured(block_of(channel));
  const int index = block.part_of(static_cast<int>(std::floor(channel + 0.5)));
  const Channels part = block.part(index);
  const kernels::NoiseLine& line = block.lines[row * block.parts + index];
  const double place = (channel - part.first + 0.5) / part.count() - 0.5;
  return {line, line.level + line.rise * place,
          (1 + 12 * place * place) / std::max(line.pixels, 1.0F)};
}

void Pixels::load_sigmas(int row, int first, std::span<float> sigmas) {
  const Channels wanted{first, first + static_cast<int>(sigmas.size())};
  const Channels inside = clipped(wanted);
  if (inside.count() < wanted.count()) std::ranges::fill(sigmas, 0.0F);
  for (int channel = inside.first; channel < inside.end;) {
    const Block& block = measured(channel / block_channels_);
    const int index = block.part_of(channel);
    const Channels part = block.part(index);
    const int count = std::min(part.end, inside.end) - channel;
    kernels::cpu::to_sigmas(this->row(row).subspan(channel, count),
                            block.lines[row * block.parts + index], channel - part.first,
                            part.count(), &sigmas[channel - first]);
    channel += count;
  }
}

void Pixels::forget_noise(Channels channels) {
  for (int block = block_of(channels.first); block <= block_of(channels.end - 1); ++block) {
    blocks_[block].measured = false;
  }
}

void Pixels::measure_noise_without(std::span<const Channels> of_rows) {
  const auto pixels_of = [&](int index) {
    const Channels inside = clipped(of_rows[index]);
    return row(index).subspan(inside.first, inside.count());
  };
  std::vector<float> hidden;
  for (int index = 0; index < rows_; ++index) {
    for (float& pixel : pixels_of(index)) hidden.push_back(std::exchange(pixel, missing));
  }
  const Channels all{std::ranges::min(of_rows, {}, &Channels::first).first,
                     std::ranges::max(of_rows, {}, &Channels::end).end};
  forget_noise(all);
  for (int block = block_of(all.first); block <= block_of(all.end - 1); ++block) measured(block);
  auto next = hidden.begin();
  for (int index = 0; index < rows_; ++index) {
    for (float& pixel : pixels_of(index)) pixel = *next++;
  }
}

bool Pixels::shorten_parts(Channels channels) {
  constexpr int shortest_part_channels = 48;
  bool shortened = false;
  for (int index = block_of(channels.first); index <= block_of(channels.end - 1); ++index) {
    Block& block = blocks_[index];
    if (block.channels.count() < 2 * block.parts * shortest_part_channels) continue;
    block = {block.channels, 2 * block.parts};
    shortened = true;
  }
  return shortened;
}

}  // namespace multibeam::spectra
