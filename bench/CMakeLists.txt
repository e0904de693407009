find_package(benchmark 1.6 REQUIRED)

add_executable(sower_bench
  bare_loop.cpp
  deconvolution.cpp
  harness.cpp
  kernel_rates.cpp
  multiscale_targets.cpp
  sgd_against_sinkhorn.cpp
  timed_solves.cpp)
target_link_libraries(sower_bench PRIVATE sower_problems sower_whole benchmark::benchmark ${CMAKE_DL_LIBS})

if(SOWER_BUILD_TESTS)
  add_test(NAME bench/quick COMMAND sower_bench --quick)
  set_tests_properties(bench/quick PROPERTIES COST 50)
endif()
