# For SOWER_THIS_MACHINE. Most of a whole build goes to processors and GPUs that are not here.

# The GPUs' architectures, as CMake names them; empty if there is none.
function(architectures_here result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
    OUTPUT_VARIABLE listed RESULT_VARIABLE failed ERROR_QUIET)
  set(found)
  if(NOT failed)
    string(REGEX MATCHALL "[0-9]+[.][0-9]" found "${listed}")
    list(TRANSFORM found REPLACE "[.]" "")
    list(REMOVE_DUPLICATES found)
  endif()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

# Whether nvcc can compile for all of them. It cannot for a GPU that is much older, or newer.
function(nvcc_knows result)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-arch OUTPUT_VARIABLE listed)
  string(REGEX MATCHALL "[0-9]+" known "${listed}")
  set(unknown ${ARGN})
  list(REMOVE_ITEM unknown ${known})
  string(COMPARE EQUAL "${unknown}" "" all_known)
  set(${result} ${all_known} PARENT_SCOPE)
endfunction()

# Highway's bits for x86's instruction sets, but for the best one here. Plain C++ always stays.
function(other_simd_targets result)
  file(CONFIGURE OUTPUT best_target.cpp CONTENT [[
#include <hwy/targets.h>
#include <iostream>
int main() {
  const auto best = hwy::SupportedAndGeneratedTargets().front();
  std::cout << ((HWY_SSSE3 | HWY_SSE4 | HWY_AVX2 | HWY_AVX3) & ~best);
}
]])
  try_run(failed compiled ${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_BINARY_DIR}/best_target.cpp
    LINK_LIBRARIES hwy::hwy RUN_OUTPUT_VARIABLE bits)
  if(NOT compiled OR failed)
    message(FATAL_ERROR "SOWER_THIS_MACHINE could not ask this processor for its instruction sets")
  endif()
  set(${result} ${bits} PARENT_SCOPE)
endfunction()
