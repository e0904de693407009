// Prints the seconds that reading a table takes, for the comparison with pandas.

#include "host/io/files.hpp"
#include "host/io/table.hpp"

#include <chrono>
#include <iostream>

int main(int count, char** arguments) try {
  if (count != 2) throw std::invalid_argument("Usage: sower_read_table FILE");
  const auto start = std::chrono::steady_clock::now();
  {
    const sower::io::Table table(sower::io::read_file(arguments[1]), arguments[1]);
  }
  std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
