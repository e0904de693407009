#pragma once

#include "host/checkpoints/file_format.hpp"
#include "host/problem/placement.hpp"
#include "host/problem/problem.hpp"

#include <type_traits>

namespace sower {

/// A problem as the caller gave it. Vectors are stored in that order, so that they do not depend on
/// how a method or a device arranges the points.
struct CallersView {
  const Problem& problem;
  const Placement& source;
  const Placement& support;
  Index source_count;
  Index support_count;
  /// Whether this rank only holds a stand-in for an empty shard.
  bool is_placeholder = false;
};

/// Moves a solver's state to or from a snapshot. A solver lists its fields once, for both ways.
/// Loading leaves a field as it is if the snapshot lacks it.
class Archive {
 public:
  enum class Way : std::uint8_t { save, load };

  Archive(Way way, Snapshot& snapshot, const CallersView& view)
      : way_(way), snapshot_(snapshot), view_(view) {}

  [[nodiscard]] bool has(std::string_view name) const { return snapshot_.records.contains(name); }

  /// Integers must be below 2^53.
  template <class Number>
  void number(const std::string& name, Number& value) {
    auto stored = static_cast<double>(value);
    exchange_number(name, stored, std::is_integral_v<Number>);
    value = static_cast<Number>(stored);
  }

  /// Finite numbers on the host, however many.
  void list(const std::string& name, std::vector<double>& values);
  /// With several ranks it is not stored, so that a file does not depend on their number.
  void on_source(const std::string& name, Vec& values);
  void on_support(const std::string& name, Vec& values);
  /// As name.a and name.psi.
  void point(const std::string& name, DualPoint& values);

 private:
  void exchange_number(const std::string& name, double& value, bool is_count);
  void exchange_vector(const std::string& name, Vec& values, const Placement& placement,
                       Index count);
  [[nodiscard]] const std::vector<double>& record(const std::string& name, Index count) const;

  Way way_;
  Snapshot& snapshot_;
  const CallersView& view_;
};

}  // namespace sower
