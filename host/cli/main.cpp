#include "host/cli/command.hpp"
#include "kernels/platform.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <iostream>

namespace {

/// Open MPI, MPICH and Slurm's srun with PMI each set one of these.
bool is_one_of_several_ranks() {
  const auto several = [](const char* name) {
    const char* size = std::getenv(name);
    return size != nullptr && std::string_view(size) != "1";
  };
  return std::ranges::any_of(std::array{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}, several) ||
         (std::getenv("PMIX_RANK") != nullptr && several("SLURM_STEP_NUM_TASKS"));
}

}  // namespace

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape)
  if (!is_one_of_several_ranks()) return sower::cli::run_command(count, words);
  // A program of its own, so that this one neither needs MPI nor waits for it to load.
  // Without a folder it is looked for on the PATH.
  const auto program =
      std::filesystem::path(sower::platform::own_program()).parent_path() / "sower-mpi";
  execvp(program.c_str(), words);
  std::cerr << "sower: this is one of several ranks, but " << program.string()
            << " cannot be run; build sower where MPI is installed\n";
  return 1;
}
