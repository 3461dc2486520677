#include "kernels/cuda/fft_plan.h"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <mutex>

#include "kernels/cuda/runtime.h"

namespace multibeam::kernels::gpu {
namespace {

// Of the program or the shared library that holds this code.
std::filesystem::path own_folder() {
  Dl_info symbol{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_folder), &symbol, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  const bool is_library = object != nullptr && object->l_name[0] != '\0';
  std::error_code ignored;
  return std::filesystem::canonical(is_library ? object->l_name : "/proc/self/exe", ignored)
      .parent_path();
}

struct Cufft {
  Cufft() {
    const std::string name = "libcufft.so." + std::to_string(CUFFT_VER_MAJOR);
    // NVIDIA's wheels lie beside ours. Those before CUDA 13 have a folder for each library.
    const std::filesystem::path wheels = own_folder().parent_path() / "nvidia";
    for (const std::filesystem::path& folder :
         {wheels / ("cu" + std::to_string(CUDART_VERSION / 1000)) / "lib", wheels / "cufft/lib",
          std::filesystem::path{}, std::filesystem::path{MULTIBEAM_CUDA_LIBRARY_DIR}}) {
      if (library == nullptr) library = dlopen((folder / name).c_str(), RTLD_NOW | RTLD_LOCAL);
    }
    if (library == nullptr) {
      throw GpuError{name +
                     " was not found; install the CUDA Toolkit, or the wheel's extra, as in "
                     "pip install 'multibeam[gpu]'"};
    }
    find(create, "cufftCreate");
    find(destroy, "cufftDestroy");
    find(set_auto_allocation, "cufftSetAutoAllocation");
    find(make_plan, "cufftMakePlanMany64");
    find(set_work_area, "cufftSetWorkArea");
    find(set_stream, "cufftSetStream");
    find(run_complex, "cufftExecC2C");
    find(run_real, "cufftExecR2C");
  }

  template <class Function>
  void find(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    if (function == nullptr) throw GpuError{std::string{"the installed cuFFT lacks "} + name};
  }

  void* library = nullptr;  // stays loaded until the process ends
  decltype(&cufftCreate) create = nullptr;
  decltype(&cufftDestroy) destroy = nullptr;
  decltype(&cufftSetAutoAllocation) set_auto_allocation = nullptr;
  decltype(&cufftMakePlanMany64) make_plan = nullptr;
  decltype(&cufftSetWorkArea) set_work_area = nullptr;
  decltype(&cufftSetStream) set_stream = nullptr;
  decltype(&cufftExecC2C) run_complex = nullptr;
  decltype(&cufftExecR2C) run_real = nullptr;
};

const Cufft& cufft() {
  static const Cufft loaded;
  return loaded;
}

void check_cufft(cufftResult status) {
  if (status == CUFFT_SUCCESS) return;
  // When it has no room to load its kernels, cuFFT reports an internal error.
  std::size_t free_bytes = 0;
  std::size_t all_bytes = 0;
  const bool is_full =
      cudaMemGetInfo(&free_bytes, &all_bytes) == cudaSuccess && free_bytes < (64 << 20);
  if (status == CUFFT_ALLOC_FAILED || is_full) throw OutOfGpuMemory{"cuFFT ran out of GPU memory"};
  throw GpuError{"cuFFT failed with status " + std::to_string(status)};
}

}  // namespace

std::string why_no_cufft() {
  try {
    cufft();
    return {};
  } catch (const GpuError& error) {
    return error.what();
  }
}

FftPlan::FftPlan(int length, std::int64_t transforms, cufftType type) : destroy_{cufft().destroy} {
  // Plans of one length that are made at the same time run with a bad address (seen in cuFFT 12).
  static std::mutex planning;
  const std::scoped_lock lock{planning};
  check_cufft(cufft().create(&handle_));
  long long size = length;
  cufftResult status = cufft().set_auto_allocation(handle_, 0);
  if (status == CUFFT_SUCCESS) {
    status = cufft().make_plan(handle_, 1, &size, nullptr, 1, 0, nullptr, 1, 0, type, transforms,
                               &work_bytes_);
  }
  if (status != CUFFT_SUCCESS) destroy_(handle_);
  check_cufft(status);
  // Our streams do not wait for tables that it may still be making on the default stream.
  check(cudaStreamSynchronize(nullptr), "planning");
}

FftPlan::~FftPlan() { destroy_(handle_); }

void FftPlan::run(float2* values, int direction, void* work, cudaStream_t stream) const {
  attach(work, stream);
  check_cufft(cufft().run_complex(handle_, values, values, direction));
}

// cuFFT leaves the input of a complex transform as it is.
void FftPlan::run_forward(const float2* values, float2* bins, void* work,
                          cudaStream_t stream) const {
  attach(work, stream);
  check_cufft(cufft().run_complex(handle_, const_cast<float2*>(values), bins, CUFFT_FORWARD));
}

void FftPlan::run_real(float* values, float2* bins, void* work, cudaStream_t stream) const {
  attach(work, stream);
  check_cufft(cufft().run_real(handle_, values, bins));
}

void FftPlan::attach(void* work, cudaStream_t stream) const {
  if (work_bytes_ > 0) check_cufft(cufft().set_work_area(handle_, work));
  check_cufft(cufft().set_stream(handle_, stream));
}

}  // namespace multibeam::kernels::gpu
