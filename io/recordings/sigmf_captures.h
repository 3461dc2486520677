#pragma once

#include <memory>

#include "io/recordings/archive.h"
#include "io/recordings/sigmf_metadata.h"

namespace multibeam::io {

// One SigMF recording, whose captures become segments. `path` is what the user named.
std::unique_ptr<Recording> open_sigmf_captures(const std::filesystem::path& path,
                                               const SigmfMetadata& metadata, FilePart data);

}  // namespace multibeam::io
