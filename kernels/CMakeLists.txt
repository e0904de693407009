add_library(sower_cpu OBJECT
  backend.cpp
  host_backend.cpp
  cpu/cpu_backend.cpp
  cpu/crossed_simd.cpp
  cpu/grid_passes.cpp
  cpu/grids_simd.cpp
  cpu/pass_simd.cpp
  cpu/passes.cpp
  cpu/ratios_simd.cpp
  cpu/sampler.cpp
  cpu/samples_simd.cpp
  cpu/small_simd.cpp
  cpu/sorting.cpp
  cpu/sparse_passes.cpp
  cpu/sparse_simd.cpp
  cpu/strips_simd.cpp
  cpu/thread_pool.cpp)
target_link_libraries(sower_cpu PUBLIC sower_internal hwy::hwy)
join_sources_by_folder(sower_cpu)
# GCC would emit one exponential after another, and each would wait on its own chain.
set_source_files_properties(cpu/crossed_simd.cpp PROPERTIES
  COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")
# The file readers have a copy, and a program with both links only one.
set_source_files_properties(cpu/thread_pool.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(sower_reference OBJECT EXCLUDE_FROM_ALL reference/reference_backend.cpp)
target_link_libraries(sower_reference PUBLIC sower_internal)

if(SOWER_WITH_CUDA)
  add_library(sower_gpu OBJECT
    cuda/axis_passes.cu
    cuda/crossing.cu
    cuda/cuda_backend.cu
    cuda/driver.cu
    cuda/passes.cu
    cuda/reductions.cu
    cuda/sampler.cu
    cuda/small_solves.cu
    cuda/thrust_calls.cu
    cuda/trees.cu)
  target_link_libraries(sower_gpu PUBLIC sower_internal CUDA::cudart_static ${CMAKE_DL_LIBS})
  # Thrust's kernels set no such bound, and without one ptxas spills to raise their occupancy.
  # CUDA 12.1 refuses the option.
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
    set_source_files_properties(cuda/thrust_calls.cu PROPERTIES COMPILE_OPTIONS -Xptxas=-minnctapersm=1)
  endif()
else()
  add_library(sower_gpu OBJECT cuda/without_cuda.cpp)
  target_link_libraries(sower_gpu PUBLIC sower_internal)
endif()
