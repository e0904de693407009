#include "host/api/request.hpp"

#include "host/text.hpp"

#include <algorithm>
#include <cmath>

namespace sower {
namespace {

/// Squares of these must stay in range.
constexpr double kSmallestScale = 1e-140;
constexpr double kLargestScale = 1e140;
constexpr int kMostThreads = 4096;

template <class Number>
void check_positive(std::optional<Number> value, std::string_view field) {
  if (value && !(*value > 0 && std::isfinite(static_cast<double>(*value)))) {
    refuse(field, " is ", *value, "; it must be positive and finite");
  }
}

void check_scale(std::optional<double> value, std::string_view field) {
  check_positive(value, field);
  if (value && (*value < kSmallestScale || *value > kLargestScale)) {
    refuse(field, " is ", *value, "; it must be between ", kSmallestScale, " and ", kLargestScale);
  }
}

void check_finite(const std::vector<double>& values, std::string_view field) {
  const auto bad = std::ranges::find_if(values, [](double x) { return !std::isfinite(x); });
  if (bad != values.end()) {
    refuse(field, "[", bad - values.begin(), "] is ", *bad, "; a potential must be finite");
  }
}

}  // namespace

void check_ranges(const Request& request, const Options& options) {
  check_scale(request.epsilon, "epsilon");
  if (request.eta && *request.eta > 0 && std::isinf(*request.eta)) {
    refuse("eta is inf; it must be finite, and its limit is the transport problem");
  }
  check_scale(request.eta, "eta");
  check_positive(options.stop.tolerance, "stop.tolerance");
  check_positive(options.stop.max_seconds, "stop.max_seconds");
  check_positive(options.stop.max_iterations, "stop.max_iterations");
  check_positive(options.stop.max_samples, "stop.max_samples");
  if (options.threads < 0 || options.threads > kMostThreads) {
    refuse("threads is ", options.threads, "; it must be from 0, for every core, to ",
           kMostThreads);
  }
  if (const auto* sgd = std::get_if<Sgd>(&options.method)) {
    check_positive(sgd->step_scale, "sgd.step_scale");
    check_positive(sgd->batch_size, "sgd.batch_size");
    check_positive(sgd->report_every, "sgd.report_every");
  }
  if (options.checkpoint) {
    if (options.checkpoint->path.empty()) refuse("checkpoint.path is empty");
    check_positive(options.checkpoint->every_seconds, "checkpoint.every_seconds");
  }
  if (options.warm_start) {
    check_finite(options.warm_start->a, "warm_start.a");
    check_finite(options.warm_start->b, "warm_start.b");
  }
}

}  // namespace sower
