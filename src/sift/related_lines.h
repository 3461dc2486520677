#pragma once

#include <span>

#include "src/sift/lead.h"

// The flags that a lead gets from others at other frequencies. The leads come strongest first.
namespace multibeam::sift {

void flag_aliases(std::span<Lead> leads, const Pointings& pointings);
void flag_broadband(std::span<Lead> leads);
void flag_families(std::span<Lead> leads);

}  // namespace multibeam::sift
