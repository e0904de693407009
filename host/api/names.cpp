#include <sower/problems.hpp>

namespace sower {

std::string_view name(Status status) {
  switch (status) {
    case Status::converged: return "converged";
    case Status::max_seconds: return "max_seconds";
    case Status::max_iterations: return "max_iterations";
    case Status::max_samples: return "max_samples";
    case Status::stalled: return "stalled";
    case Status::diverged: return "diverged";
    case Status::cancelled: return "cancelled";
  }
  return "unknown";
}

std::string_view name(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kl_to_optimum: return "kl_to_optimum";
    case ErrorKind::marginal_kl: return "marginal_kl";
    case ErrorKind::objective_gap: return "objective_gap";
    case ErrorKind::stationarity: return "stationarity";
  }
  return "unknown";
}

std::string_view name(Precision precision) {
  switch (precision) {
    case Precision::automatic: return "auto";
    case Precision::f32: return "f32";
    case Precision::f64: return "f64";
    case Precision::tf32: return "tf32";
  }
  return "unknown";
}

std::string_view version() { return SOWER_VERSION; }

}  // namespace sower
