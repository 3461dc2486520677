#pragma once

#include <istream>
#include <vector>

#include "io/detection.h"
#include "io/results/run_record.h"

// What a task gave, as journals of versions 2 and 3 hold it.
namespace multibeam::upgrade {

// Reads what follows a report's head, which is `bytes` long at most. Throws cereal::Exception.
void read_journal_report(std::istream& stream, std::size_t bytes, std::vector<io::Detection>& rows,
                         std::vector<io::Detection>& best, std::vector<io::Omission>& omissions);

}  // namespace multibeam::upgrade
