#include "host/problem/unbalance.hpp"

namespace sower {
namespace {

/// KL(mass | total), from the log of their ratio, which is known more closely than either.
double kl_of_totals(double mass, double log_ratio, double log_total) {
  return kernels::kl_term({log_ratio, mass}, {0, std::exp(log_total)});
}

/// A fixed side adds nothing.
double penalty_of(const Unbalance::Side& side, double term) {
  return std::isinf(side.penalty) ? 0 : side.penalty * term;
}

}  // namespace

double Unbalance::log_ratio(const Side& own, const Side& other, double value) const {
  if (std::isinf(own.penalty)) return 0;
  const double apart = other.log_total - own.log_total;
  if (std::isinf(other.penalty)) return apart;
  return (epsilon_ * other.log_total + other.penalty * apart - value) / mass_scale();
}

double Unbalance::log_source_ratio(double value) const {
  return log_ratio(source_, support_, value);
}

double Unbalance::log_support_ratio(double value) const {
  return log_ratio(support_, source_, value);
}

double Unbalance::log_product_ratio(double value) const {
  return log_source_ratio(value) - support_.log_total;
}

double Unbalance::mass(double value) const {
  return std::exp(source_.log_total + log_source_ratio(value));
}

double Unbalance::objective(double value) const {
  const double total = mass(value);
  return total * value + epsilon_ * plan_kl(value, 0) +
         penalty_of(source_, kl_of_totals(total, log_source_ratio(value), source_.log_total)) +
         penalty_of(support_, support_kl(value, 0));
}

/// The objective's slope in the value is the mass. To that comes the rounding of the two totals,
/// and of the logs in each penalty's KL, which is of second order.
double Unbalance::objective_error(double value, double error) const {
  constexpr double kRounding = 4e-15;
  if (std::isinf(error)) return error;
  const double total = mass(value);
  const double of_logs =
      kRounding * (1 + std::abs(source_.log_total) + std::abs(support_.log_total));
  const auto of_side = [&](const Side& side) {
    return penalty_of(side, std::abs(std::exp(side.log_total) - total) + of_logs * total);
  };
  const double product = epsilon_ * std::exp(source_.log_total + support_.log_total);
  return total * error +
         of_logs * (std::abs(objective(value)) + product + of_side(source_) + of_side(support_));
}

double Unbalance::plan_kl(double value, double normalised) const {
  const double total = mass(value);
  return total * normalised +
         kl_of_totals(total, log_product_ratio(value), source_.log_total + support_.log_total);
}

double Unbalance::support_kl(double value, double normalised) const {
  const double total = mass(value);
  return total * normalised + kl_of_totals(total, log_support_ratio(value), support_.log_total);
}

}  // namespace sower
