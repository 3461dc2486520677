#include "src/scans/targets.h"

#include <erfa.h>
#include <erfam.h>

#include "io/text.h"

namespace multibeam::scans {

double separation_deg(Position a, Position b) {
  return eraSeps(a.ra_deg * ERFA_DD2R, a.dec_deg * ERFA_DD2R, b.ra_deg * ERFA_DD2R,
                 b.dec_deg * ERFA_DD2R) *
         ERFA_DR2D;
}

std::string plain_name(std::string_view source_name) {
  return io::lower_case(io::trim(source_name));
}

bool is_named_off(std::string_view source_name) {
  const std::string name = plain_name(source_name);
  return name.ends_with("_off") || name.ends_with("_r");
}

}  // namespace multibeam::scans
