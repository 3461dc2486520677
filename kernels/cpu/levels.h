#pragma once

#include <complex>
#include <span>

#include "kernels/portable.h"

// For samples of any scale that a float can hold.
namespace multibeam::kernels::cpu {

// The sum of squared magnitudes. It is finite if all the samples are.
double energy_of(std::span<const Complex> samples);

// For samples near unit scale.
std::complex<double> total_of(std::span<const Complex> samples);
double mean_magnitude_of(std::span<const Complex> samples);

void copy_scaled(std::span<const Complex> from, double scale, Complex* to);

}  // namespace multibeam::kernels::cpu
