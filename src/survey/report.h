#pragma once

#include "src/report/report.h"

namespace multibeam::survey {

// As report::write_report, but `candidates` may also be a survey's folder.
report::Outcome write_report(const report::Request& request);

}  // namespace multibeam::survey
