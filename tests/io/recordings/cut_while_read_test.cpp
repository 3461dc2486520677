#include <gtest/gtest.h>

#include "io/error.h"
#include "io/recordings/native_writer.h"
#include "tests/support/paths.h"

namespace multibeam::io {
namespace {

TEST(Hdf5Recording, ThatIsCutWhileOpenIsNotReadAsZeros) {
  const test::ScratchDir scratch;
  const std::filesystem::path path = scratch / "scan.h5";
  std::vector<Sample> samples(100'000, Sample{1, 2});
  NativeWriter writer{path,
                      {.sample_rate_hz = 1e4,
                       .center_frequency_hz = {1e9},
                       .beams = {Beam{}},
                       .samples = std::ssize(samples)},
                      false};
  writer.write({}, 0, samples);
  writer.finish();
  const auto recording = open_recording(path);
  resize_file(path, file_size(path) / 2);
  EXPECT_THROW(recording->read({}, 0, samples), InputError);
}

}  // namespace
}  // namespace multibeam::io
