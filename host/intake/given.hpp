#pragma once

#include "host/core/message.hpp"
#include "host/problem/unbalance.hpp"

#include <sower/problems.hpp>

namespace sower {

enum class Task : std::uint8_t { estimate, transport, barycenter, deconvolve, mixture };

/// The arrays of any problem, as the caller gave them.
struct Given {
  Task task = Task::estimate;
  /// Several only for a barycenter.
  std::vector<Measure> sources{};
  Measure support{};
  Cost cost = Metric::sqeuclidean;
  std::vector<double> theta{};
  Matrix sigma{};
  Components components{};
  Weights class_prior{};
  /// Whether the sources are only a stand-in for this rank's empty shard.
  bool is_placeholder = false;
  Relaxation relaxation{};
  /// Whether they are only the first piece of a stream.
  bool is_piece = false;

  /// The fields that messages name.
  [[nodiscard]] FieldName source_name(std::size_t k) const {
    return task == Task::barycenter ? FieldName("sources").item(static_cast<std::int64_t>(k))
                                    : FieldName("source");
  }
  [[nodiscard]] FieldName support_name() const {
    return FieldName(task == Task::transport && !is_piece ? "target"
                     : task == Task::mixture              ? "support"
                                                          : "prior");
  }
};

inline bool has_metric(const Given& given, Metric metric) {
  const auto* own = std::get_if<Metric>(&given.cost);
  return own != nullptr && *own == metric;
}

}  // namespace sower
