#pragma once

#include "io/beam_recipe.h"
#include "io/settings/toml_value.h"
#include "src/simulate/waveform.h"

// An array of antennas on the turning Earth.
namespace multibeam::simulate {

// Reads the [array] table, and makes the scene's beams those of the recipe. Throws io::InputError.
void describe_array(const io::TomlValue& table, Scene& scene);

// As draw(), with the phase that the signal has in one antenna.
void draw_in_antenna(const Signal& signal, const Scene& scene, io::StreamIndex antenna,
                     const Canvas& canvas);

io::BeamRecipe recipe_of(const Scene& scene);

}  // namespace multibeam::simulate
