#include "host/solvers/likelihood/bounded_quadratic.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sower {
namespace {

/// On the unit diagonal. Neighbouring support points make the Hessian all but singular.
constexpr double kRidge = 1e-12;

/// The Cholesky factor of the Hessian's free rows and columns, which come and go in O(n^2).
class FreeSet {
 public:
  FreeSet(const std::vector<double>& hessian, std::size_t size) : hessian_(hessian), size_(size) {}

  [[nodiscard]] const std::vector<std::size_t>& members() const { return members_; }

  void add(std::size_t variable) {
    std::vector<double> row;
    row.reserve(members_.size() + 1);
    for (const std::size_t member : members_) row.push_back(hessian_[variable * size_ + member]);
    solve_lower(row);
    const double pivot = hessian_[variable * size_ + variable] -
                         std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
    row.push_back(std::sqrt(std::max(pivot, kRidge)));
    rows_.push_back(std::move(row));
    members_.push_back(variable);
  }

  /// Rotations clear the entries that the later rows are left with above the diagonal.
  void remove(std::size_t position) {
    members_.erase(members_.begin() + static_cast<std::ptrdiff_t>(position));
    rows_.erase(rows_.begin() + static_cast<std::ptrdiff_t>(position));
    for (std::size_t k = position; k < rows_.size(); ++k) {
      const double length = std::hypot(rows_[k][k], rows_[k][k + 1]);
      const double cosine = rows_[k][k] / length;
      const double sine = rows_[k][k + 1] / length;
      for (std::size_t r = k; r < rows_.size(); ++r) {
        const double left = rows_[r][k];
        rows_[r][k] = cosine * left + sine * rows_[r][k + 1];
        rows_[r][k + 1] = cosine * rows_[r][k + 1] - sine * left;
      }
      rows_[k].pop_back();
    }
  }

  /// One value for each member.
  [[nodiscard]] std::vector<double> newton_step(const std::vector<double>& gradient) const {
    std::vector<double> step;
    step.reserve(members_.size());
    for (const std::size_t member : members_) step.push_back(-gradient[member]);
    solve_lower(step);
    for (std::size_t r = step.size(); r-- > 0;) {
      const double value = step[r] /= rows_[r][r];
      for (std::size_t k = 0; k < r; ++k) step[k] -= rows_[r][k] * value;
    }
    return step;
  }

 private:
  void solve_lower(std::vector<double>& values) const {
    for (std::size_t r = 0; r < values.size(); ++r) {
      values[r] -= std::transform_reduce(rows_[r].begin(), rows_[r].end() - 1, values.begin(), 0.0);
      values[r] /= rows_[r][r];
    }
  }

  const std::vector<double>& hessian_;
  std::size_t size_;
  std::vector<std::size_t> members_;
  std::vector<std::vector<double>> rows_;
};

/// To a unit diagonal. Returns each variable's unit.
std::vector<double> equilibrate(std::vector<double>& hessian, std::vector<double>& gradient) {
  const std::size_t size = gradient.size();
  std::vector<double> units(size);
  for (std::size_t r = 0; r < size; ++r) units[r] = 1 / std::sqrt(hessian[r * size + r] + 1e-20);
  for (std::size_t r = 0; r < size; ++r) {
    gradient[r] *= units[r];
    for (std::size_t c = 0; c < r; ++c) {
      hessian[r * size + c] = hessian[c * size + r] =
          (hessian[r * size + c] + hessian[c * size + r]) / 2 * units[r] * units[c];
    }
    hessian[r * size + r] = 1 + kRidge;
  }
  return units;
}

}  // namespace

std::vector<double> minimise_bounded_quadratic(std::vector<double> hessian,
                                               std::vector<double> gradient,
                                               const std::vector<double>& x) {
  const std::size_t size = x.size();
  const std::vector<double> units = equilibrate(hessian, gradient);
  std::vector<double> change(size);
  std::vector<bool> is_free(size);
  FreeSet free(hessian, size);
  for (std::size_t k = 0; k < size; ++k) {
    is_free[k] = x[k] > 0;
    if (is_free[k]) free.add(k);
  }
  // Every round descends, so stopping at the limit still gives a useful step.
  for (std::size_t round = 0; round < 4 * size + 16; ++round) {
    const std::vector<double> step = free.newton_step(gradient);
    double length = 1;
    std::size_t blocker = size;
    for (std::size_t p = 0; p < step.size(); ++p) {
      const std::size_t k = free.members()[p];
      const double room = std::max(0.0, x[k] + change[k]) / units[k];
      if (-step[p] * length <= room) continue;
      length = room / -step[p];
      blocker = p;
    }
    for (std::size_t p = 0; p < step.size(); ++p) {
      const std::size_t k = free.members()[p];
      const double moved = length * step[p];
      change[k] += moved * units[k];
      for (std::size_t r = 0; r < size; ++r) gradient[r] += hessian[k * size + r] * moved;
    }
    if (blocker < size) {
      const std::size_t k = free.members()[blocker];
      change[k] = -x[k];
      is_free[k] = false;
      free.remove(blocker);
      continue;
    }
    std::size_t entering = size;
    double steepest = -1e-15;
    for (std::size_t k = 0; k < size; ++k) {
      if (is_free[k] || gradient[k] >= steepest) continue;
      steepest = gradient[k];
      entering = k;
    }
    if (entering == size) break;
    is_free[entering] = true;
    free.add(entering);
  }
  return change;
}

}  // namespace sower
