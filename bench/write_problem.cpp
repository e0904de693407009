// Hands a product problem to the benchmarks that are written in Python.

#include "host/compare/product_problems.hpp"
#include "host/io/npy.hpp"

#include <filesystem>
#include <fstream>
#include <iostream>

namespace {

void save(const std::filesystem::path& path, const sower::Matrix& values) {
  const std::vector shape{static_cast<std::size_t>(values.rows()),
                          static_cast<std::size_t>(values.columns())};
  std::ofstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file << sower::io::write_npy({static_cast<const double*>(values.data()), shape[0] * shape[1]},
                               shape);
  file.close();
}

}  // namespace

int main(int count, char** words) try {
  if (count != 6) {
    std::cerr << "Usage: sower_write_problem LOG2_POINTS DIMENSION EPSILON ETA|inf FOLDER\n";
    return 2;
  }
  const auto known = sower::problems::product_problem(std::stoi(words[1]), std::stoi(words[2]),
                                                      std::stod(words[3]), std::stod(words[4]));
  const std::filesystem::path folder = words[5];
  save(folder / "source.npy", known.problem.source.points);
  save(folder / "support.npy", known.problem.prior.points);
  save(folder / "answer.npy", {known.potential.empty() ? known.answer : known.potential, 1});
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
