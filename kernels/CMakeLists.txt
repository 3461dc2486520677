set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")  # under a sanitizer too, or its tests take hours
file(GLOB sources CONFIGURE_DEPENDS *.cpp cpu/*.cpp slab/*.cpp)
add_library(multibeam_kernels STATIC ${sources})
target_link_libraries(multibeam_kernels PUBLIC PkgConfig::Highway Threads::Threads
                      PRIVATE Boost::boost)
# Position-independent code would otherwise not inline one public function into another.
target_compile_options(multibeam_kernels PRIVATE -fno-semantic-interposition)
# A filterbank's kernels give the same bits on every device, so none may fuse a product and a sum.
# A sanitizer would take many minutes over them, and cannot see into the one block that they use.
set_source_files_properties(cpu/slab_device.cpp PROPERTIES
                            COMPILE_OPTIONS "-ffp-contract=off;-fno-sanitize=all")
# At -O2, GCC leaves its loops scalar.
set_source_files_properties(unpack.cpp PROPERTIES COMPILE_OPTIONS -O3)

if(MULTIBEAM_HAS_CUDA)
  file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.cu cuda/*.cpp)
  add_library(multibeam_cuda STATIC ${cuda_sources})
  target_link_libraries(multibeam_cuda PUBLIC multibeam_kernels CUDA::cudart_static
                        ${CMAKE_DL_LIBS})
  set_source_files_properties(cuda/slab_device.cu PROPERTIES COMPILE_OPTIONS -fmad=false)
  set_source_files_properties(cuda/fft_plan.cpp PROPERTIES COMPILE_DEFINITIONS
                              "MULTIBEAM_CUDA_LIBRARY_DIR=\"${CUDAToolkit_LIBRARY_DIR}\"")
endif()
