#include "host/cli/command.hpp"

#include <sower/mpi.hpp>

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape)
  int provided = 0;
  // The solver's other threads never call MPI.
  MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &provided);
  const int status = sower::cli::run_command(count, words, sower::mpi_communicator(MPI_COMM_WORLD));
  MPI_Finalize();
  return status;
}
