#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>

namespace multibeam::test {

// Checks a RapidCheck property on the same cases each time, unless $RC_PARAMS asks for others.
template <class Property>
void expect_property(const Property& property) {
  ::setenv("RC_PARAMS", "seed=1", 0);
  EXPECT_TRUE(rc::check(property));
}

}  // namespace multibeam::test
