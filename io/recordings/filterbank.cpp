// SIGPROC files are listed among recordings, but they are opened by io/spectra.
#include "io/recordings/format.h"

namespace multibeam::io {
namespace {

bool looks_like_sigproc(const Probe& probe) { return probe.head.find("HEADER_START") == 4; }

std::unique_ptr<Recording> refuse_sigproc(const std::filesystem::path& path,
                                          const RecordingOverrides& /*overrides*/) {
  refuse_power(path, "a filterbank file");
}

}  // namespace

extern const Format filterbank_format{looks_like_sigproc, refuse_sigproc};

}  // namespace multibeam::io
