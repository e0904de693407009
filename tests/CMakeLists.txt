find_package(GTest 1.11 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
include(GoogleTest)

option(SOWER_TEST_EMULATOR "Run the CUDA sources on the CPU, under the sanitizers" ON)

# The tests' own code is not hot, and compiles in half the time like this.
add_library(sower_test_support OBJECT support/cases.cpp support/dense.cpp support/fixtures.cpp)
target_link_libraries(sower_test_support PUBLIC
  sower_internal GTest::gmock_main nlohmann_json::nlohmann_json)
target_compile_definitions(sower_test_support PRIVATE SOWER_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
target_compile_options(sower_test_support INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
set_source_files_properties(support/dense.cpp PROPERTIES COMPILE_OPTIONS -O2)

# Compiled once, and run by each test program on the back ends that it has.
add_library(sower_backend_suites OBJECT
  conformance/cells_test.cpp
  conformance/column_masses_test.cpp
  conformance/gridding_test.cpp
  conformance/kept_pairs_test.cpp
  conformance/passes_test.cpp
  conformance/probes_test.cpp
  conformance/ratios_test.cpp
  conformance/row_search_test.cpp
  conformance/scene.cpp
  conformance/small_solves_test.cpp
  conformance/steps_test.cpp
  conformance/vectors_test.cpp
  family/barycenter_test.cpp
  family/batch_test.cpp
  family/deconvolution_test.cpp
  family/gradients_test.cpp
  family/mixture_test.cpp
  family/noise_test.cpp
  family/plan_test.cpp
  family/streams_test.cpp
  family/unbalanced_test.cpp
  solves/cases_test.cpp
  solves/checkpoints_test.cpp
  solves/features_test.cpp
  solves/properties_test.cpp
  solves/refusals_test.cpp
  solves/sgd_test.cpp
  solves/stopping_test.cpp)
target_link_libraries(sower_backend_suites PUBLIC sower_test_support)

add_library(sower_test_functors OBJECT support/functors.cu)
target_link_libraries(sower_test_functors PRIVATE sower_test_support)

add_executable(sower_tests
  bounds/certificates_test.cpp
  bounds/driver_test.cpp
  bounds/estimates_test.cpp
  bounds/exact.cpp
  bounds/gap_proof_test.cpp
  bounds/gridded_test.cpp
  bounds/methods_test.cpp
  bounds/operators_test.cpp
  bounds/signals_test.cpp
  bounds/sparse_test.cpp
  budgets/batch_test.cpp
  budgets/multiscale_test.cpp
  budgets/probes_test.cpp
  budgets/sgd_test.cpp
  budgets/sweep_test.cpp
  family/honesty_test.cpp
  solves/advice_test.cpp
  solves/compare_test.cpp
  solves/fields_test.cpp
  solves/honesty_test.cpp
  solves/operators_test.cpp
  support/backends.cpp
  support/counting_backend.cpp)
target_link_libraries(sower_tests PRIVATE
  sower_backend_suites sower_test_support sower_test_functors sower_problems sower_whole)
join_sources_by_folder(sower_test_support sower_backend_suites sower_tests)
gtest_discover_tests(sower_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
  PROPERTIES LABELS core)

function(add_sharded_test name shards)
  math(EXPR last "${shards} - 1")
  foreach(shard RANGE ${last})
    add_test(NAME ${name}/${shard} COMMAND ${ARGN})
    set_tests_properties(${name}/${shard} PROPERTIES
      ENVIRONMENT "GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${shard}" COST 100)
  endforeach()
endfunction()

if(SOWER_WITH_CUDA)
  target_sources(sower_backend_suites PRIVATE gpu/interop_test.cpp)
  target_include_directories(sower_backend_suites SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
else()
  set_source_files_properties(support/functors.cu PROPERTIES LANGUAGE CXX)
endif()

add_subdirectory(released)

if(SOWER_TEST_EMULATOR AND SOWER_WITH_CUDA AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_subdirectory(emulator)
elseif(SOWER_TEST_EMULATOR)
  add_test(NAME emulator COMMAND ${CMAKE_COMMAND} -E echo "skipped: it needs g++ and the CUDA headers")
  set_tests_properties(emulator PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endif()

if(SOWER_BUILD_CLI)
  add_executable(sower_cli_tests
    cli/command.cpp
    cli/compare_test.cpp
    cli/family_test.cpp
    cli/messages_test.cpp
    cli/reading_test.cpp
    cli/solving_test.cpp
    cli/transport_test.cpp
    cli/trouble_test.cpp
    fuzz/readers.cpp
    fuzz/replay_test.cpp
    io/binary_test.cpp
    io/table_test.cpp)
  target_compile_definitions(sower_cli_tests PRIVATE SOWER_BIN="$<TARGET_FILE_DIR:sower_cli>")
  target_link_libraries(sower_cli_tests PRIVATE sower_test_support sower_io sower_problems sower_whole)
  join_sources_by_folder(sower_cli_tests)
  add_dependencies(sower_cli_tests sower_cli)
  gtest_discover_tests(sower_cli_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS command)

  if(MPI_CXX_FOUND)
    add_subdirectory(mpi)
  else()
    add_test(NAME mpi COMMAND ${CMAKE_COMMAND} -E echo "skipped: MPI was not found")
    set_tests_properties(mpi PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
  endif()

  # `./run test` makes this environment, and installs the wheel into it.
  add_test(NAME python COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python/run.sh ${PROJECT_BINARY_DIR}/python
    pytest -q -rs --durations=20 -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/python)
  set_tests_properties(python PROPERTIES SKIP_RETURN_CODE 77 COST 90)

  foreach(way install cpack fetch)
    add_test(NAME package/${way}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh ${way} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  endforeach()
  set_tests_properties(package/install package/cpack PROPERTIES RESOURCE_LOCK install_manifest)
  set_tests_properties(package/fetch PROPERTIES COST 200)
endif()
