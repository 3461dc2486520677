#pragma once

#include <cstddef>
#include <functional>

// Shares a long loop among the cores, in a way that its caller can stop.
namespace multibeam::tracks {

// Called often, on the thread that began the work. What it throws stops the work. Optional.
using Poll = std::function<void()>;

void for_each(std::size_t count, std::size_t at_a_time, const Poll& poll,
              const std::function<void(std::size_t)>& body);

}  // namespace multibeam::tracks
