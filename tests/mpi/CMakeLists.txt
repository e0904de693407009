# Open MPI must be told that root may run it, and that ranks may outnumber cores.
set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
  OMPI_MCA_btl_vader_single_copy_mechanism=none)

add_executable(sower_mpi_tests shards_test.cpp)
target_link_libraries(sower_mpi_tests PRIVATE sower_test_support sower_problems sower_whole MPI::MPI_CXX)
foreach(ranks 1 2 3)
  add_test(NAME mpi/${ranks} COMMAND ${MPIEXEC_EXECUTABLE} -n ${ranks} $<TARGET_FILE:sower_mpi_tests>)
endforeach()

add_executable(sower_mpi_cli_tests ../cli/command.cpp command_test.cpp)
target_compile_definitions(sower_mpi_cli_tests PRIVATE
  SOWER_BIN="$<TARGET_FILE_DIR:sower_cli>" SOWER_MPIRUN="${MPIEXEC_EXECUTABLE}")
target_link_libraries(sower_mpi_cli_tests PRIVATE sower_test_support sower_io sower_whole)
add_dependencies(sower_mpi_cli_tests sower_cli)
add_test(NAME mpi/command COMMAND sower_mpi_cli_tests)
set_tests_properties(mpi/1 mpi/2 mpi/3 mpi/command PROPERTIES
  ENVIRONMENT "${environment}" PROCESSORS 2 TIMEOUT 300)
