#include "kernels/cpu/fft.h"

#include <fcntl.h>
#include <fftw3.h>
#include <sys/file.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <stdexcept>
#include <thread>

namespace multibeam::kernels::cpu {
namespace {

// FFTW's planner is one for the whole process, and is not thread-safe.
std::mutex& planner_mutex() {
  static std::mutex mutex;
  return mutex;
}

// Lends the planner what this process has measured, for one plan. If it stayed there, estimated
// plans would use it too, and their rounding would depend on what had been planned before.
class WisdomLoan {
 public:
  WisdomLoan() { fftwf_import_wisdom_from_string(kept().c_str()); }
  WisdomLoan(const WisdomLoan&) = delete;
  WisdomLoan& operator=(const WisdomLoan&) = delete;
  ~WisdomLoan() { fftwf_forget_wisdom(); }

  static void keep() {
    kept().clear();
    fftwf_export_wisdom([](char letter, void* /*unused*/) { kept() += letter; }, nullptr);
  }

 private:
  static std::string& kept() {
    static std::string wisdom;
    return wisdom;
  }
};

std::filesystem::path user_cache_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && cache[0] == '/') return std::filesystem::path{cache} / "multibeam";
  const char* home = std::getenv("HOME");
  if (home != nullptr && home[0] == '/') return std::filesystem::path{home} / ".cache/multibeam";
  return {};
}

// The user's wisdom, held against other processes so that ranks that start together share one
// measurement, and so round alike. A cache that is missing, corrupt or read-only only costs time.
class WisdomFile {
 public:
  WisdomFile() {
    const std::filesystem::path folder = user_cache_folder();
    if (folder.empty()) return;
    path_ = folder / (fftw_version() + ".wisdom");
    std::error_code ignored;
    std::filesystem::create_directories(folder, ignored);
    lock_ = ::open((folder / "wisdom.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    wait_for_lock();
    fftwf_import_wisdom_from_filename(path_.c_str());
  }
  WisdomFile(const WisdomFile&) = delete;
  WisdomFile& operator=(const WisdomFile&) = delete;
  ~WisdomFile() {
    if (lock_ >= 0) ::close(lock_);
  }

  void save() const {
    if (lock_ < 0) return;
    const std::string partial = path_.string() + "." + std::to_string(::getpid());
    std::error_code error;
    const bool written = fftwf_export_wisdom_to_filename(partial.c_str()) != 0;
    if (written) std::filesystem::rename(partial, path_, error);
    if (!written || error) std::filesystem::remove(partial, error);
  }

 private:
  // A holder that has been suspended must not hold up the rest for good.
  void wait_for_lock() const {
    using namespace std::chrono_literals;
    const auto deadline = std::chrono::steady_clock::now() + 10s;
    while (lock_ >= 0 && ::flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(10ms);
    }
  }

  std::filesystem::path path_;
  int lock_ = -1;
};

fftwf_complex* as_fftw(const Complex* values) {
  return reinterpret_cast<fftwf_complex*>(const_cast<Complex*>(values));
}

fftwf_plan make_fftw_plan(const FftShape& shape) {
  if (shape.length < 1 || shape.batch < 1) throw std::invalid_argument{"fft: an empty shape"};
  const std::size_t points = static_cast<std::size_t>(shape.length) * shape.batch;
  Buffer<Complex> in{points};
  Buffer<Complex> out{shape.in_place ? 0 : points};
  const auto plan = [&](unsigned flags) {
    return fftwf_plan_many_dft(
        1, &shape.length, shape.batch, as_fftw(in.data()), nullptr, 1, shape.length,
        as_fftw(shape.in_place ? in.data() : out.data()), nullptr, 1, shape.length,
        shape.direction == FftDirection::forward ? FFTW_FORWARD : FFTW_BACKWARD, flags);
  };

  const std::scoped_lock lock{planner_mutex()};
  if (shape.effort == FftEffort::estimate) return plan(FFTW_ESTIMATE);
  const WisdomLoan loan;
  if (fftwf_plan known = plan(FFTW_MEASURE | FFTW_WISDOM_ONLY)) return known;
  const WisdomFile file;
  fftwf_plan result = plan(FFTW_MEASURE | FFTW_WISDOM_ONLY);
  if (result == nullptr) {
    result = plan(FFTW_MEASURE);
    file.save();
  }
  WisdomLoan::keep();
  return result;
}

}  // namespace

Fft::Fft(const FftShape& shape) : shape_{shape}, plan_{make_fftw_plan(shape)} {
  if (!plan_) throw std::runtime_error{"FFTW cannot plan length " + std::to_string(shape.length)};
}

void Fft::run(const Complex* in, Complex* out) const {
  const bool aligned =
      fftwf_alignment_of(*as_fftw(in)) == 0 && fftwf_alignment_of(*as_fftw(out)) == 0;
  if (!aligned || (in == out) != shape_.in_place) {
    throw std::invalid_argument{"fft: the arrays are not laid out as planned"};
  }
  fftwf_execute_dft(plan_.get(), as_fftw(in), as_fftw(out));
}

void Fft::Destroy::operator()(fftwf_plan_s* plan) const {
  const std::scoped_lock lock{planner_mutex()};
  fftwf_destroy_plan(plan);
}

std::string fftw_version() { return fftwf_version; }

}  // namespace multibeam::kernels::cpu
