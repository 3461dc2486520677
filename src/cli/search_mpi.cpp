#include "src/cli/search_mpi.h"

#include <cstdlib>

#include "io/error.h"
#include "io/text.h"

#ifdef MULTIBEAM_HAS_MPI
#include <mpi.h>
#include <sched.h>

#include <array>
#include <list>
#endif

namespace multibeam::cli {
namespace {

int from_mpirun(const char* variable, int otherwise) {
  const char* text = std::getenv(variable);
  return text ? static_cast<int>(io::to_integer(text).value_or(otherwise)) : otherwise;
}

#ifdef MULTIBEAM_HAS_MPI

// Ranks may be bound to CPUs of their own, or all to those of the job. Every rank must call this.
double own_share_of_cpus() {
  cpu_set_t allowed{};
  ::sched_getaffinity(0, sizeof allowed, &allowed);
  std::array<int, CPU_SETSIZE> users{};
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) users.at(cpu) = CPU_ISSET(cpu, &allowed) ? 1 : 0;
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Allreduce(MPI_IN_PLACE, users.data(), CPU_SETSIZE, MPI_INT, MPI_SUM, host);
  MPI_Comm_free(&host);
  double share = 0;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) share += 1.0 / users.at(cpu);
  }
  return share / CPU_COUNT(&allowed);
}

// MPI's default is to end the whole job on any error, so statuses need no checks.
class OpenMpiRanks final : public MpiRanks {
 public:
  OpenMpiRanks() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &count_);
    share_ = own_share_of_cpus();
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int count() const override { return count_; }
  [[nodiscard]] int on_this_host() const override {
    return from_mpirun("OMPI_COMM_WORLD_LOCAL_SIZE", 1);
  }
  [[nodiscard]] int place_on_host() const override {
    return from_mpirun("OMPI_COMM_WORLD_LOCAL_RANK", 0);
  }

  [[nodiscard]] double share_of_cpus() const override { return share_; }

  void send(int to, std::string_view bytes) override {
    const auto size = static_cast<int>(bytes.size());
    if (rank_ > 0) {
      MPI_Send(bytes.data(), size, MPI_BYTE, to, 0, MPI_COMM_WORLD);
      return;
    }
    Sending& sending = sending_.emplace_back(Sending{std::string{bytes}});
    MPI_Isend(sending.bytes.data(), size, MPI_BYTE, to, 0, MPI_COMM_WORLD, &sending.request);
  }

  std::optional<Message> receive() override {
    sending_.remove_if([](Sending& sending) {
      int sent = 0;
      MPI_Test(&sending.request, &sent, MPI_STATUS_IGNORE);
      return sent != 0;
    });
    int waiting = 0;
    MPI_Status status;
    // A probe that finds nothing lets MPI take in messages, which only a second one then sees.
    for (int probe = 0; probe < 2 && waiting == 0; ++probe) {
      MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &waiting, &status);
    }
    if (waiting == 0) return std::nullopt;
    int size = 0;
    MPI_Get_count(&status, MPI_BYTE, &size);
    Message message{status.MPI_SOURCE, std::string(size, 0)};
    MPI_Recv(message.bytes.data(), size, MPI_BYTE, message.from, 0, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    return message;
  }

  void leave() override {
    for (Sending& sending : sending_) MPI_Wait(&sending.request, MPI_STATUS_IGNORE);
    MPI_Finalize();
  }

 private:
  struct Sending {
    std::string bytes;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  int rank_ = 0;
  int count_ = 1;
  double share_ = 1;
  std::list<Sending> sending_;
};

std::unique_ptr<MpiRanks> start_mpi() { return std::make_unique<OpenMpiRanks>(); }

#else

std::unique_ptr<MpiRanks> start_mpi() {
  throw io::InputError{"this build has no MPI; build with Open MPI installed, or use --shard"};
}

#endif

}  // namespace

std::unique_ptr<MpiRanks> join_mpi_job() {
  return from_mpirun("OMPI_COMM_WORLD_SIZE", 1) > 1 ? start_mpi() : nullptr;
}

}  // namespace multibeam::cli
