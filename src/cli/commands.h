#pragma once

#include "src/cli/command.h"

// Each is defined in the file named after its command.
namespace multibeam::cli {

void add_search(Command& program);

void add_validate(Command& program);

void add_info(Command& program);

void add_convert(Command& program);

void add_simulate(Command& program);

void add_sift(Command& program);

void add_report(Command& program);

void add_survey(Command& program);

void add_list(Command& program);

void add_mark(Command& program);

void add_review(Command& program);

void add_stamps(Command& program);

void add_bench(Command& program);
void add_bench_recovery(Command& bench);

}  // namespace multibeam::cli
