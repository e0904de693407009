# These see only the public headers and the shared library, as a caller does.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)

foreach(release first_release second_release)
  add_executable(sower_${release} ${release}.cpp)
  target_link_libraries(sower_${release} PRIVATE sower::sower)
  add_test(NAME released/${release} COMMAND sower_${release})
endforeach()

if(MPI_CXX_FOUND)
  add_library(sower_first_release_mpi OBJECT first_release_mpi.cpp)
  target_link_libraries(sower_first_release_mpi PRIVATE sower::sower MPI::MPI_CXX)
endif()
if(SOWER_WITH_CUDA)
  add_library(sower_first_release_gpu OBJECT first_release_gpu.cu)
  target_link_libraries(sower_first_release_gpu PRIVATE sower::sower)
endif()
