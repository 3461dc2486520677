#include "kernels/follow_up.h"

#include <numbers>

namespace multibeam::kernels {

std::vector<float> templates_of(const Framing& shape, const FollowStage& stage) {
  const int points = stage.points();
  std::vector<float> table(std::size_t{2} * stage.groups() * points * templates_per_group);
  for (int point = 0; point < points; ++point) {
    const double time = (shape.time_of(shape.first_frame(point, points)) +
                         shape.time_of(shape.first_frame(point + 1, points) - 1)) /
                        2;
    const int segment = point / points_per_segment;
    const int frames =
        shape.first_frame(segment + 1, stage.segments) - shape.first_frame(segment, stage.segments);
    const double scale = 1 / std::sqrt(double{shape.sample_power} * shape.hop * frames);
    for (std::size_t index = 0; index < stage.offsets.size(); ++index) {
      const auto phasor =
          std::polar(scale, -2 * std::numbers::pi * stage.offsets[index].turns_at(time));
      float* place = &table[template_index(stage, index, point)];
      place[0] = static_cast<float>(phasor.real());
      place[templates_per_group] = static_cast<float>(phasor.imag());
    }
  }
  return table;
}

}  // namespace multibeam::kernels
