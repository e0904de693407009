#include "host/core/sparse_matrix.hpp"

#include <numeric>

namespace sower {

SparseMatrix::SparseMatrix(Backend& backend, Index rows, std::span<const SparseEntry> entries) {
  std::vector<Index> starts(rows + 1);
  for (const SparseEntry& entry : entries) ++starts[entry.row + 1];
  std::inclusive_scan(starts.begin(), starts.end(), starts.begin());
  starts_ = Buffer<Index>::from_host(backend, starts);
  std::vector<Id> columns(entries.size());
  std::vector<double> values(entries.size());
  for (const SparseEntry& entry : entries) {
    const Index place = starts[entry.row]++;
    columns[place] = entry.column;
    values[place] = entry.value;
  }
  columns_ = Buffer<Id>::from_host(backend, columns);
  values_ = Vec::from_host(backend, values);
}

Vec SparseMatrix::times(const double* in, int width) const {
  Vec out(starts_.backend(), (starts_.size() - 1) * width);
  out.backend().for_each(out.size(), kernels::SparseProduct{view(), in, width, out.data()});
  return out;
}

Vec SparseMatrix::log_times(const Vec& in) const {
  Vec out(in.backend(), starts_.size() - 1);
  in.backend().for_each(out.size(), kernels::SparseLogProduct{view(), in.data(), out.data()});
  return out;
}

}  // namespace sower
