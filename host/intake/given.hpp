#pragma once

#include "host/core/message.hpp"
#include "host/problem/unbalance.hpp"

#include <sower/problems.hpp>

namespace sower {

enum class Task : std::uint8_t { estimate, transport, barycenter, deconvolve, mixture };

inline Matrix as_matrix(const std::variant<double, Matrix>& values) {
  const auto* one = std::get_if<double>(&values);
  return one != nullptr ? Matrix(std::vector{*one}, 1) : std::get<Matrix>(values);
}

/// Each kind of noise has one array. These are it, its name, and the same noise with another.
Matrix values_of(const Noise& noise);
FieldName name_of(const Noise& noise);
Noise with_values(Noise noise, const Matrix& values);

inline bool is_matrix(const Noise& noise) {
  return std::holds_alternative<Likelihoods>(noise) ||
         std::holds_alternative<LogLikelihoods>(noise);
}

/// Whether the array's rows are the observations', by its shape.
bool has_row_for_each(const Noise& noise, std::int64_t dimension);

/// The arrays of any problem, as the caller gave them.
struct Given {
  Task task = Task::estimate;
  /// Several only for a barycenter.
  std::vector<Measure> sources{};
  Measure support{};
  Cost cost = Metric::sqeuclidean;
  std::vector<double> theta{};
  /// Only for a deconvolution.
  std::optional<Noise> noise{};
  Components components{};
  Weights class_prior{};
  /// Whether the sources are only a stand-in for this rank's empty shard.
  bool is_placeholder = false;
  Relaxation relaxation{};
  /// Whether they are only the first piece of a stream.
  bool is_piece = false;
  /// Whether a deconvolution's support is, or stands for, atoms that were found anywhere.
  bool has_found_support = false;

  [[nodiscard]] std::int64_t dimension() const { return support.points.columns(); }
  /// The costs or the likelihoods, if either is given as a matrix.
  [[nodiscard]] std::optional<Matrix> matrix() const;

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
