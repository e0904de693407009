#pragma once

#include <deque>
#include <functional>
#include <vector>

namespace sower {

using Numbers = std::vector<double>;

double dot(const Numbers& x, const Numbers& y);
/// x + factor y
Numbers plus(Numbers x, double factor, const Numbers& y);

/// The last few changes of a point and of its gradient, as an inverse Hessian.
class Lbfgs {
 public:
  using Preconditioner = std::function<Numbers(Numbers)>;

  explicit Lbfgs(std::size_t memory) : memory_(memory) {}

  /// The step to take away from the point. The preconditioner is the first inverse Hessian.
  [[nodiscard]] Numbers direction(const Numbers& gradient, const Preconditioner& first) const;
  /// A change along which the curvature is not positive is left out.
  void remember(Numbers point_change, Numbers gradient_change);
  void forget() { history_.clear(); }
  [[nodiscard]] bool empty() const { return history_.empty(); }

 private:
  struct Change {
    Numbers point;
    Numbers gradient;
    double product;
  };

  std::size_t memory_;
  std::deque<Change> history_;
};

}  // namespace sower
