#pragma once

#include <memory>

#include "src/run/ranks.h"

namespace multibeam::cli {

class MpiRanks : public run::Ranks {
 public:
  // After a run that went well. A rank that exits without it makes mpirun end the others.
  virtual void leave() = 0;
};

// Null, and MPI is not touched, unless mpirun started this as one of several processes. Throws
// io::InputError if it did and this build has no MPI.
std::unique_ptr<MpiRanks> join_mpi_job();

}  // namespace multibeam::cli
