#include "io/recordings/foreign.h"

namespace multibeam::io {

std::optional<ForeignFormat> foreign_format_of(const InputFile& file) {
  const std::string head = file.read_up_to(0, 16);
  if (head.starts_with("SIMPLE  =")) {
    return {{"FITS", "if it holds spectra, as PSRFITS does, convert them to a filterbank"}};
  }
  if (head.starts_with("\xED\xDE\xAD\xAB")) return {{"Mark 5B", "convert its voltages to VDIF"}};
  return std::nullopt;
}

}  // namespace multibeam::io
