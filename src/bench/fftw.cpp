#include "src/bench/fftw.h"

#include <dlfcn.h>

#include "io/error.h"
#include "kernels/cpu/buffer.h"

namespace multibeam::bench {
namespace {

using kernels::Complex;

// From the manual of FFTW 3, whose binary interface has not changed since 2003.
constexpr int forward = -1;
constexpr unsigned measure_plans = 0;
constexpr unsigned estimate = 1U << 6;
using PlanMany = void*(int rank, const int* lengths, int batch, Complex* in, const int* in_shape,
                       int in_stride, int in_distance, Complex* out, const int* out_shape,
                       int out_stride, int out_distance, int sign, unsigned flags);
using Execute = void(void* plan, Complex* in, Complex* out);
using Destroy = void(void* plan);

constexpr int shortest_in_place = 1 << 16;
constexpr int longest_measured = 1 << 17;  // longer ones take many seconds

template <class Symbol>
Symbol* find(const char* name) {
  static void* const library = ::dlopen("libfftw3f.so.3", RTLD_NOW);
  return library == nullptr ? nullptr : reinterpret_cast<Symbol*>(::dlsym(library, name));
}

}  // namespace

std::string FftwPlan::version() {
  const char* text = find<char>("fftwf_version");
  return text == nullptr ? "" : text;
}

FftwPlan::FftwPlan(int length, int batch) : in_place_{length >= shortest_in_place} {
  if (version().empty()) {
    throw io::InputError{
        "this benchmark compares with FFTW, and libfftw3f.so.3 was not found; install it "
        "(libfftw3-single3 on Debian)"};
  }
  kernels::cpu::Buffer<Complex> in{static_cast<std::size_t>(length) * batch};
  kernels::cpu::Buffer<Complex> out{in.size()};
  plan_.reset(
      find<PlanMany>("fftwf_plan_many_dft")(
          1, &length, batch, in.data(), nullptr, 1, length, in_place_ ? in.data() : out.data(),
          nullptr, 1, length, forward, length <= longest_measured ? measure_plans : estimate),
      find<Destroy>("fftwf_destroy_plan"));
  if (!plan_) throw io::MachineError{"FFTW cannot plan length " + std::to_string(length)};
}

Complex* FftwPlan::run(Complex* samples, Complex* spare) const {
  static auto* const execute = find<Execute>("fftwf_execute_dft");
  Complex* spectra = in_place_ ? samples : spare;
  execute(plan_.get(), samples, spectra);
  return spectra;
}

}  // namespace multibeam::bench
