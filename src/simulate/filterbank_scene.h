#pragma once

#include "io/settings/toml_value.h"
#include "src/simulate/scene.h"

namespace multibeam::simulate {

// Turns a scene into one of power, as its [filterbank] table says. Its centre, start, name and
// pointing have been read already. Throws io::InputError.
void describe_power_noise(const io::TomlValue& root, Scene& scene);

// The same for a scene whose background is a filterbank.
void describe_power_background(Scene& scene);

// The scene's signals, with a tone in place of each of its lines and of each tooth of its combs.
std::vector<Signal> single_signals(const Scene& scene);

}  // namespace multibeam::simulate
