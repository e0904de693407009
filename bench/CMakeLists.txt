find_package(benchmark 1.6 REQUIRED)
if(NOT SOWER_BUILD_CLI)
  message(FATAL_ERROR "The benchmarks read and write files, so they need SOWER_BUILD_CLI")
endif()

# Also linked with the emulator, to rehearse gpu-check.
add_library(sower_bench_cases OBJECT
  bare_loop_simd.cpp
  ceiling.cpp
  batches.cpp
  deconvolution.cpp
  harness.cpp
  kernel_rates.cpp
  loaded_problem.cpp
  multiscale_targets.cpp
  sgd_against_sinkhorn.cpp
  time_to_error.cpp
  timed_solves.cpp
  tuning.cpp)
target_compile_definitions(sower_bench_cases PRIVATE
  SOWER_PHOTOGRAPHS="${PROJECT_SOURCE_DIR}/docs/examples/data" $<$<BOOL:${SOWER_WITH_CUDA}>:SOWER_WITH_CUDA>)
target_include_directories(sower_bench_cases SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(sower_bench_cases PUBLIC
  sower_problems sower_io hwy::hwy benchmark::benchmark ${CMAKE_DL_LIBS})
join_sources_by_folder(sower_bench_cases)

add_executable(sower_bench)
target_link_libraries(sower_bench PRIVATE sower_bench_cases sower_whole)

add_executable(sower_write_problem write_problem.cpp)
target_link_libraries(sower_write_problem PRIVATE sower_io sower_whole)

add_executable(sower_read_table read_table.cpp)
target_link_libraries(sower_read_table PRIVATE sower_io sower)

if(SOWER_BUILD_TESTS)
  # In the environment that `./run test` makes, which lacks most of the peers.
  foreach(package bench bench.figures)
    add_test(NAME ${package}/quick WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
      COMMAND ${PROJECT_SOURCE_DIR}/tests/python/run.sh ${PROJECT_BINARY_DIR}/python
              ${package} --quick --out ${CMAKE_CURRENT_BINARY_DIR}/quick)
    set_tests_properties(${package}/quick PROPERTIES
      ENVIRONMENT SOWER_BUILD_DIR=${PROJECT_BINARY_DIR} SKIP_RETURN_CODE 77 COST 50)
  endforeach()
endif()
