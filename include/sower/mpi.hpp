#pragma once

// The opt-in header for solving on several ranks. The caller links MPI; the library does not.

#include <sower/detail/communicator.hpp>
#include <sower/errors.hpp>
#include <sower/options.hpp>

#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

namespace sower {
namespace detail {

class MpiCommunicator final : public Communicator {
 public:
  explicit MpiCommunicator(MPI_Comm given) {
    // A copy, so that the solver's messages never meet the caller's.
    check(MPI_Comm_dup(given, &ranks_));
    check(MPI_Comm_rank(ranks_, &rank_));
    check(MPI_Comm_size(ranks_, &size_));
    MPI_Comm machine = MPI_COMM_NULL;
    check(MPI_Comm_split_type(ranks_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine));
    check(MPI_Comm_rank(machine, &local_rank_));
    check(MPI_Comm_free(&machine));
    check(MPI_Op_create(join_logs, 1, &log_sum_));
  }

  ~MpiCommunicator() override {
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (finalized != 0) return;
    MPI_Op_free(&log_sum_);
    MPI_Comm_free(&ranks_);
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] int local_rank() const override { return local_rank_; }

  std::vector<std::vector<double>> gather(std::span<const double> values) override {
    const long long count = std::ssize(values);
    std::vector<long long> wide_counts(size_);
    check(MPI_Allgather(&count, 1, MPI_LONG_LONG, wide_counts.data(), 1, MPI_LONG_LONG, ranks_));
    std::vector<double> joined(narrow(std::reduce(wide_counts.begin(), wide_counts.end())));
    const std::vector<int> counts(wide_counts.begin(), wide_counts.end());
    std::vector<int> starts(size_);
    std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
    check(MPI_Allgatherv(values.data(), counts[rank_], MPI_DOUBLE, joined.data(), counts.data(),
                         starts.data(), MPI_DOUBLE, ranks_));
    std::vector<std::vector<double>> parts(size_);
    for (int r = 0; r < size_; ++r)
      parts[r].assign(joined.begin() + starts[r], joined.begin() + starts[r] + counts[r]);
    return parts;
  }

  void add(std::span<double> values) override { reduce(values, MPI_SUM); }
  void add_logs(std::span<double> values) override { reduce(values, log_sum_); }

 private:
  static void check(int status) {
    if (status != MPI_SUCCESS) throw Error("MPI failed with code " + std::to_string(status));
  }

  static int narrow(long long count) {
    if (count > 0x7FFFFFFF) throw Error("the ranks would exchange more than 2^31 values at once");
    return static_cast<int>(count);
  }

  // NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature
  static void join_logs(void* theirs, void* ours, int* count, MPI_Datatype* /*type*/) {
    for (int k = 0; k < *count; ++k) {
      const double x = static_cast<double*>(theirs)[k];
      double& y = static_cast<double*>(ours)[k];
      const double high = std::max(x, y);
      y = std::isfinite(high) ? high + std::log1p(std::exp(-std::abs(x - y)))
          : std::isnan(x + y) ? NAN
                              : high;
    }
  }

  void reduce(std::span<double> values, MPI_Op operation) {
    check(MPI_Allreduce(MPI_IN_PLACE, values.data(), narrow(std::ssize(values)), MPI_DOUBLE,
                        operation, ranks_));
  }

  MPI_Comm ranks_ = MPI_COMM_NULL;
  MPI_Op log_sum_ = MPI_OP_NULL;
  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
};

}  // namespace detail

/// Wraps MPI ranks for Options::communicator. Every rank calls it, and then the same solver with
/// its own shard of the source, or its own inputs of a barycenter: see docs/mpi.md.
inline Communicator mpi_communicator(MPI_Comm ranks) {
  return std::make_shared<detail::MpiCommunicator>(ranks);
}

}  // namespace sower
