#include "host/core/lbfgs.hpp"

#include <numeric>

namespace sower {

double dot(const Numbers& x, const Numbers& y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

Numbers plus(Numbers x, double factor, const Numbers& y) {
  for (std::size_t k = 0; k < x.size(); ++k) x[k] += factor * y[k];
  return x;
}

/// The two-loop recursion.
Numbers Lbfgs::direction(const Numbers& gradient, const Preconditioner& first) const {
  Numbers step = gradient;
  Numbers factors(history_.size());
  for (std::size_t h = history_.size(); h-- > 0;) {
    factors[h] = dot(history_[h].point, step) / history_[h].product;
    step = plus(std::move(step), -factors[h], history_[h].gradient);
  }
  const double scale = empty() ? 1
                               : history_.back().product /
                                     dot(history_.back().gradient, first(history_.back().gradient));
  step = plus(Numbers(step.size()), scale, first(step));
  for (std::size_t h = 0; h < history_.size(); ++h) {
    const double back = dot(history_[h].gradient, step) / history_[h].product;
    step = plus(std::move(step), factors[h] - back, history_[h].point);
  }
  return step;
}

void Lbfgs::remember(Numbers point_change, Numbers gradient_change) {
  const double product = dot(point_change, gradient_change);
  if (product > 0)
    history_.push_back({std::move(point_change), std::move(gradient_change), product});
  if (history_.size() > memory_) history_.pop_front();
}

}  // namespace sower
