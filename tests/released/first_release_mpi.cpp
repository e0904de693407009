// The first release's names in <sower/mpi.hpp>. Compiling this is the test.

#include <sower/mpi.hpp>

static_assert(std::same_as<decltype(sower::mpi_communicator(MPI_COMM_WORLD)), sower::Communicator>);
