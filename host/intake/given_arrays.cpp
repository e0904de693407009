#include "host/intake/given_arrays.hpp"

#include "host/core/matrix_owner.hpp"
#include "host/core/text.hpp"

namespace sower {

DeviceMatrix::DeviceMatrix(Backend& backend, const Matrix& matrix, const FieldName& name)
    : backend_(backend),
      name_(name),
      columns_(matrix.columns()),
      size_(matrix.rows() * matrix.columns()),
      values_{matrix.data(), matrix.holds_floats()} {
  if (matrix.memory() == Memory::device) {
    if (!backend.owns_device_pointer(matrix.data())) {
      refuse(name, " is marked Memory::device, but is not memory of ", backend.name(),
             ", where the solve runs");
    }
  } else if (backend.capabilities().gpu) {
    copy_ = Buffer<std::byte>::from_host(
        backend, {static_cast<const std::byte*>(matrix.data()), size_ * entry_size()});
    values_.values = copy_.data();
  }
}

void DeviceMatrix::ensure_copy() {
  if (!copy_.empty() || size_ == 0) return;
  const std::size_t bytes = size_ * entry_size();
  copy_ = Buffer<std::byte>(backend_, static_cast<Index>(bytes));
  backend_.copy(copy_.data(), values_.values, bytes, kernels::Direction::within_device);
  values_.values = copy_.data();
}

std::optional<DeviceMatrix::Offender> DeviceMatrix::first_outside(double lowest, double highest,
                                                                  Index stride) const {
  const double found = backend_.reduce_one(
      size_ / stride, kernels::FirstOutside{{}, values_, stride, lowest, highest});
  if (std::isinf(found)) return std::nullopt;
  const auto position = static_cast<Index>(-found);
  const void* entry =
      static_cast<const std::byte*>(values_.values) + position * stride * entry_size();
  Vec value(backend_, 1);
  backend_.for_each(1, kernels::Widen{{entry, values_.holds_floats}, value.data()});
  return Offender{position, value.read(0)};
}

void DeviceMatrix::check_range(double lowest, double highest, const std::string& rule) const {
  if (const auto bad = first_outside(lowest, highest)) {
    refuse(name_.at(bad->position / columns_, bad->position % columns_), " is ", bad->value, "; ",
           rule);
  }
}

Vec DeviceMatrix::widened() const {
  Vec out(backend_, size_);
  backend_.for_each(size_, kernels::Widen{values_, out.data()});
  return out;
}

Matrix owned_matrix(const Matrix& matrix, const std::shared_ptr<Backend>& backend) {
  const Index size = matrix.rows() * matrix.columns();
  if (size == 0 || !detail::MatrixOwner::is_borrowed(matrix)) return matrix;
  const auto copy_of = [&]<class Real>(const Real* values) -> Matrix {
    if (matrix.memory() == Memory::host)
      return {std::vector<Real>(values, values + size), matrix.columns()};
    // The back end comes first, so that it outlives the buffer.
    struct Held {
      std::shared_ptr<Backend> backend;
      Buffer<Real> values;
    };
    const auto held = std::make_shared<Held>(Held{backend, Buffer<Real>(*backend, size)});
    backend->copy(held->values.data(), values, size * sizeof(Real),
                  kernels::Direction::within_device);
    return detail::MatrixOwner::kept_by(
        held, Matrix::view(held->values.data(), matrix.rows(), matrix.columns(), Memory::device));
  };
  return matrix.holds_floats() ? copy_of(static_cast<const float*>(matrix.data()))
                               : copy_of(static_cast<const double*>(matrix.data()));
}

Index count_points(const Measure& measure, const FieldName& name, std::optional<Index> from_cost,
                   const Message& matrix) {
  const Matrix& weights = measure.weights.values();
  const Index count =
      from_cost.value_or(is_given(measure.points) ? measure.points.rows() : weights.rows());
  if (count == 0) refuse(name, " has no points; it needs at least one");
  if (count > kMostPoints) refuse(name, " has ", count, " points; the limit is ", kMostPoints);
  if (is_given(measure.points) && measure.points.rows() != count) {
    refuse(name.member("points"), " has ", measure.points.rows(), " rows, but ", matrix, " has ",
           count, name.name() == "source" ? " rows" : " columns");
  }
  if (is_given(weights) && weights.rows() != count) {
    refuse(name.member("weights"), " has ", weights.rows(),
           " values; it needs one for each of the ", count, " points");
  }
  return count;
}

TakenWeights take_weights(Backend& backend, const Weights& given, Index count,
                          const FieldName& name, bool is_shard) {
  if (given.values().columns() == 0) {
    return {filled(backend, count, 1 / static_cast<double>(count)), std::log(count)};
  }
  const DeviceMatrix values(backend, given.values(), name);
  if (const auto bad = values.first_outside(0, DBL_MAX)) {
    refuse(name.at(bad->position), " is ", bad->value,
           "; a weight must be finite and not negative");
  }
  Vec weights = values.widened();
  // Scaling by the largest first keeps the sum from overflowing.
  const double top = largest(weights);
  if (top == 0 && is_shard)
    return {filled(backend, count, 1 / static_cast<double>(count)), -kInfinity};
  if (top == 0) refuse(name, " sum to zero; at least one must be positive");
  backend.for_each(count, kernels::Divide{weights.data(), top});
  const double total = sum(weights);
  backend.for_each(count, kernels::Divide{weights.data(), total});
  return {std::move(weights), std::log(top) + std::log(total)};
}

Vec take_points(Backend& backend, const Matrix& given, const FieldName& name, bool geographic) {
  // The fourth power of a difference must stay in range, for the squared radius.
  constexpr double kLargest = 1e70;
  const Index dimension = given.columns();
  if (dimension == 0) refuse(name, " has no coordinates; this cost needs points");
  if (dimension > kMostDimensions) {
    refuse(name, " has ", dimension, " coordinates a point; the limit is ", kMostDimensions);
  }
  if (geographic && dimension != 2) {
    refuse(name, " has ", dimension,
           " coordinates a point; haversine needs latitude and longitude");
  }
  const DeviceMatrix values(backend, given, name);
  values.check_range(-kLargest, kLargest,
                     text("a coordinate must be finite, and within ", kLargest, " of 0"));
  if (const auto bad = geographic ? values.first_outside(-90, 90, 2) : std::nullopt) {
    refuse(name.at(bad->position, 0), " is ", bad->value,
           "; haversine takes the latitude first, from -90 to 90 degrees");
  }
  return values.widened();
}

}  // namespace sower
