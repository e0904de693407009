# The whole library again under each sanitizer, with g++ compiling the .cu files for the emulator.

add_library(sower_emulator OBJECT contexts.cpp fibre.cpp grid.cpp memory.cpp runtime.cpp sanitizer_options.cpp)
target_link_libraries(sower_emulator PUBLIC sower_internal)
target_include_directories(sower_emulator SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})

set(shadows ${CMAKE_CURRENT_BINARY_DIR}/shadow)
foreach(header execution_policy for_each iterator/counting_iterator scan sort system_error)
  file(CONFIGURE OUTPUT ${shadows}/thrust/${header}.h CONTENT "#include \"tests/emulator/thrust.hpp\"\n")
endforeach()

function(sources_of result)
  foreach(target ${ARGN})
    get_target_property(sources ${target} SOURCES)
    get_target_property(directory ${target} SOURCE_DIR)
    list(TRANSFORM sources PREPEND ${directory}/)
    list(APPEND all ${sources})
  endforeach()
  set(${result} ${all} PARENT_SCOPE)
endfunction()

sources_of(host_sources sower_host)
sources_of(cpu_sources sower_cpu)
sources_of(cuda_sources sower_gpu)
function(emulated result)
  foreach(source ${ARGN})
    cmake_path(GET source STEM name)
    set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
    file(CONFIGURE OUTPUT ${wrapper}
         CONTENT "#include \"tests/emulator/prelude.hpp\"\n#include \"${source}\"\n")
    list(APPEND wrappers ${wrapper})
  endforeach()
  set(${result} ${wrappers} PARENT_SCOPE)
endfunction()

emulated(emulated_backend ${cuda_sources})
emulated(emulated_functors ${PROJECT_SOURCE_DIR}/tests/support/functors.cu)
emulated(emulated_harness ${PROJECT_SOURCE_DIR}/tests/gpu/harness_test.cu)

function(compile_for_emulator target)
  join_sources_by_folder(${target})
  target_compile_options(${target} PRIVATE -O1 -Wno-maybe-uninitialized)
  target_include_directories(${target} BEFORE PRIVATE ${shadows})
  target_include_directories(${target} SYSTEM BEFORE PRIVATE shadow)
endfunction()

add_library(sower_emulated_suite OBJECT ../gpu/emulated_test.cpp ../support/backends.cpp)
target_compile_definitions(sower_emulated_suite PRIVATE SOWER_EMULATED)
target_link_libraries(sower_emulated_suite PUBLIC sower_test_support sower_emulator hwy::hwy)

function(add_sanitized_tests name sanitizers shards left_out)
  add_executable(${name} ${emulated_backend} ${emulated_functors} ${emulated_harness} ${cpu_sources})
  compile_for_emulator(${name})
  set(flags -fsanitize=${sanitizers} -fno-sanitize-recover=all)
  # The time of these tests goes to the kernels, and that of their build to the host's code.
  add_library(${name}_host OBJECT ${host_sources})
  join_sources_by_folder(${name}_host)
  target_compile_options(${name}_host PRIVATE ${flags} -g1 -Og -Wno-maybe-uninitialized)
  target_link_libraries(${name}_host PRIVATE sower_internal)
  # One SIMD target beside the baseline, and -O1, keep these builds short.
  target_compile_options(${name} PRIVATE ${flags} -g1)
  set_target_properties(${name} PROPERTIES SOWER_UNUSED_SIMD "|HWY_SSSE3|HWY_SSE4|HWY_AVX3|HWY_AVX3_DL")
  target_link_options(${name} PRIVATE ${flags})
  target_link_libraries(${name} PRIVATE ${name}_host sower_emulated_suite sower_emulator sower_backend_suites
                        sower_test_support sower_reference sower_problems)
  # ThreadSanitizer cannot start under the address randomisation of some kernels.
  find_program(SETARCH setarch)
  execute_process(COMMAND ${SETARCH} -R true RESULT_VARIABLE refused ERROR_QUIET)
  if(SETARCH AND NOT refused)
    set(launcher ${SETARCH} -R)
  endif()
  add_sharded_test(${name} ${shards} ${launcher} $<TARGET_FILE:${name}> --gtest_filter=-${left_out})
endfunction()

# Each leaves to the other the long tests that cannot show its kind of fault.
add_sanitized_tests(sower_tests_asan address,undefined 4 "Cpu.TheSameSeed*")
add_sanitized_tests(sower_tests_tsan thread 8
  "Cases.*:Properties.*:Stopping.*:Emulated.Every*:Passes.Exponents*:Solves.Every*:Solves.Float*")

# For the rehearsal of gpu-check: the library and its programs as they ship, but for the back end.
add_library(sower_emulated_gpu OBJECT ${emulated_backend})
compile_for_emulator(sower_emulated_gpu)
target_link_libraries(sower_emulated_gpu PUBLIC sower_emulator)
set(product sower_host sower_cpu sower_emulated_gpu sower_emulator)
set(rehearsal ${PROJECT_BINARY_DIR}/rehearsal)

add_library(sower_rehearsal_library SHARED)
target_link_libraries(sower_rehearsal_library PRIVATE ${product})
set_target_properties(sower_rehearsal_library PROPERTIES OUTPUT_NAME sower
  LIBRARY_OUTPUT_DIRECTORY ${rehearsal}/lib SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

add_executable(sower_rehearsal_tests ${emulated_functors})
compile_for_emulator(sower_rehearsal_tests)
target_link_libraries(sower_rehearsal_tests PRIVATE sower_emulated_suite sower_backend_suites
                      sower_test_support sower_problems sower_reference ${product})
set_target_properties(sower_rehearsal_tests PROPERTIES
  OUTPUT_NAME sower_tests RUNTIME_OUTPUT_DIRECTORY ${rehearsal}/tests)

if(SOWER_BUILD_BENCH)
  add_executable(sower_rehearsal_bench)
  target_link_libraries(sower_rehearsal_bench PRIVATE sower_bench_cases sower_reference ${product})
  set_target_properties(sower_rehearsal_bench PROPERTIES
    OUTPUT_NAME sower_bench RUNTIME_OUTPUT_DIRECTORY ${rehearsal}/bench)
  add_test(NAME gpu-check/rehearsal
           COMMAND ${PROJECT_SOURCE_DIR}/tests/gpu/rehearse.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(gpu-check/rehearsal PROPERTIES SKIP_RETURN_CODE 77 COST 150)
endif()
