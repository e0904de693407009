#include "host/problem/intake.hpp"

#include "host/text.hpp"

#include <optional>

namespace sower {
namespace {

/// The fourth power of a difference must stay in range, for the squared radius.
constexpr double kLargestCoordinate = 1e70;
constexpr double kLargestCost = 1e140;

/// A caller's matrix where kernels can read it. It is copied only from the host to a GPU.
class DeviceMatrix {
 public:
  DeviceMatrix(Backend& backend, const Matrix& matrix, const std::string& name)
      : backend_(backend),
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

  [[nodiscard]] kernels::RealArray values() const { return values_; }
  Buffer<std::byte> take_copy() { return std::move(copy_); }

  struct Offender {
    Index position;
    double value;
  };

  /// Among every stride-th entry, the first that is NaN or out of range.
  [[nodiscard]] std::optional<Offender> first_outside(double lowest, double highest,
                                                      Index stride = 1) const {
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

  [[nodiscard]] Vec widened() const {
    Vec out(backend_, size_);
    backend_.for_each(size_, kernels::Widen{values_, out.data()});
    return out;
  }

 private:
  [[nodiscard]] std::size_t entry_size() const { return values_.holds_floats ? 4 : 8; }

  Backend& backend_;
  Index size_;
  kernels::RealArray values_;
  Buffer<std::byte> copy_;
};

bool has_points(const Measure& measure) {
  return measure.points.rows() > 0 || measure.points.columns() > 0;
}

/// From the cost matrix, the points and the weights, which must agree.
Index count_points(const Measure& measure, std::string_view name, std::optional<Index> from_cost) {
  const Matrix& weights = measure.weights.values();
  const bool has_weights = weights.rows() > 0 || weights.columns() > 0;
  const Index count =
      from_cost.value_or(has_points(measure) ? measure.points.rows() : weights.rows());
  if (count == 0) refuse(name, " has no points; it needs at least one");
  if (count > kMostPoints) refuse(name, " has ", count, " points; the limit is ", kMostPoints);
  if (has_points(measure) && measure.points.rows() != count) {
    refuse(name, ".points has ", measure.points.rows(), " rows, but the cost matrix has ", count,
           name == "source" ? " rows" : " columns");
  }
  if (has_weights && weights.rows() != count) {
    refuse(name, ".weights has ", weights.rows(), " values; it needs one for each of the ", count,
           " points");
  }
  return count;
}

Vec take_weights(Backend& backend, const Weights& given, Index count, std::string_view measure) {
  if (given.values().columns() == 0) return filled(backend, count, 1 / static_cast<double>(count));
  const std::string name = text(measure, ".weights");
  const DeviceMatrix values(backend, given.values(), name);
  if (const auto bad = values.first_outside(0, DBL_MAX)) {
    refuse(name, "[", bad->position, "] is ", bad->value,
           "; a weight must be finite and not negative");
  }
  Vec weights = values.widened();
  // Scaling by the largest first keeps the sum from overflowing.
  const double top = largest(weights);
  if (top == 0) refuse(name, " sum to zero; at least one must be positive");
  backend.for_each(count, kernels::Divide{weights.data(), top});
  backend.for_each(count, kernels::Divide{weights.data(), sum(weights)});
  return weights;
}

Vec take_points(Backend& backend, const Matrix& given, std::string_view measure, bool geographic) {
  const std::string name = text(measure, ".points");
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
  if (const auto bad = values.first_outside(-kLargestCoordinate, kLargestCoordinate)) {
    refuse(name, "(", bad->position / dimension, ", ", bad->position % dimension, ") is ",
           bad->value, "; a coordinate must be finite, and within ", kLargestCoordinate, " of 0");
  }
  if (const auto bad = geographic ? values.first_outside(-90, 90, 2) : std::nullopt) {
    refuse(name, "(", bad->position, ", 0) is ", bad->value,
           "; haversine takes the latitude first, from -90 to 90 degrees");
  }
  return values.widened();
}

/// The points as the cost's kind wants them.
Vec embed(const Vec& points, int dimension, Metric metric, std::string_view measure) {
  Backend& backend = points.backend();
  const Index count = points.size() / dimension;
  if (metric == Metric::haversine) {
    Vec placed(backend, 3 * count);
    backend.for_each(count, kernels::PlaceOnSphere{points.data(), placed.data()});
    return placed;
  }
  Vec scaled = points.clone();
  backend.for_each(count, kernels::ScaleForCosine{scaled.data(), dimension});
  const double zero =
      backend.reduce_one(count, kernels::FirstOutside{{}, {scaled.data()}, dimension, -1, 1});
  if (!std::isinf(zero)) {
    refuse(measure, ".points row ", static_cast<Index>(-zero),
           " is the zero vector, which has no cosine distance");
  }
  return scaled;
}

CostKind kind_of(Metric metric) {
  switch (metric) {
    case Metric::sqeuclidean:
    case Metric::cosine: return CostKind::squared;
    case Metric::euclidean: return CostKind::euclidean;
    case Metric::manhattan: return CostKind::manhattan;
    case Metric::haversine: return CostKind::arc;
  }
  refuse("cost is ", static_cast<int>(metric), ", which is not a Metric");
}

/// On the source's mean, in double, so that floats see only the differences between points.
std::vector<double> centre_points(const Vec& source_weights, int dimension, Vec& source,
                                  Vec& support) {
  Backend& backend = source.backend();
  std::vector<double> centre = weighted_sums(source_weights, source, dimension);
  const Vec on_device = Vec::from_host(backend, centre);
  for (Vec* points : {&source, &support}) {
    backend.for_each(points->size() / dimension,
                     kernels::Centre{points->data(), on_device.data(), dimension});
  }
  return centre;
}

void take_metric(Intake& intake, Metric metric, Vec source_weights, Vec support_weights,
                 std::string_view support_name) {
  const bool embedded = metric == Metric::cosine || metric == Metric::haversine;
  const int given = intake.dimension;
  const int dimension = metric == Metric::haversine ? 3 : given;
  Vec source = embedded ? embed(intake.source_points, given, metric, "source")
                        : std::move(intake.source_points);
  Vec support = embedded ? embed(intake.support_points, given, metric, support_name)
                         : std::move(intake.support_points);
  if (metric != Metric::haversine) {
    intake.centre = centre_points(source_weights, dimension, source, support);
  }
  intake.problem.cost = {.kind = kind_of(metric), .dimension = dimension};
  intake.problem.source = make_cloud(std::move(source_weights), std::move(source), dimension);
  intake.problem.support = make_cloud(std::move(support_weights), std::move(support), dimension);
}

void take_matrix(Intake& intake, Backend& backend, const Matrix& matrix) {
  DeviceMatrix values(backend, matrix, "cost.values");
  if (const auto bad = values.first_outside(-kLargestCost, kInfinity)) {
    refuse("cost.values(", bad->position / matrix.columns(), ", ", bad->position % matrix.columns(),
           ") is ", bad->value, "; a cost must be a number above ", -kLargestCost,
           ", or +infinity to forbid the pair");
  }
  intake.problem.cost = {
      .kind = CostKind::matrix, .matrix = values.values(), .matrix_columns = matrix.columns()};
  intake.storage.matrix_copy = values.take_copy();
}

void take_functor(Intake& intake, Backend& backend, const detail::CostFunctor& functor) {
  if (!(backend.capabilities().gpu ? functor.runs_on_device() : functor.runs_on_host())) {
    refuse("the custom cost cannot run on ", backend.name(),
           ": for a GPU, compile it with nvcc and pass a RunsOn; for the CPU, do not pass "
           "RunsOn::gpu_only");
  }
  constexpr unsigned long long kNoFault = 0;
  intake.storage.functor_fault = Buffer<unsigned long long>::from_host(backend, {&kNoFault, 1});
  intake.problem.cost = {.kind = CostKind::functor,
                         .functor = &functor,
                         .functor_source = intake.source_points.data(),
                         .functor_support = intake.support_points.data(),
                         .functor_dimension = intake.dimension,
                         .functor_fault = intake.storage.functor_fault.data()};
}

Cloud numbered_cloud(Vec weights) {
  Buffer<Id> ids = enumerated(weights.backend(), weights.size());
  return make_cloud(std::move(weights), {}, 0, std::move(ids));
}

}  // namespace

Intake take_in(Backend& backend, const Measure& source, const Measure& support, const Cost& cost,
               std::string_view support_name) {
  const auto* metric = std::get_if<Metric>(&cost);
  const auto* matrix = std::get_if<CostMatrix>(&cost);
  const auto* custom = std::get_if<CustomCost>(&cost);
  if (custom != nullptr && !custom->functor) refuse("cost has no functor; use custom_cost()");
  std::optional<Index> rows;
  std::optional<Index> columns;
  if (matrix != nullptr) {
    rows = matrix->values.rows();
    columns = matrix->values.columns();
  }
  Vec source_weights =
      take_weights(backend, source.weights, count_points(source, "source", rows), "source");
  Vec support_weights = take_weights(backend, support.weights,
                                     count_points(support, support_name, columns), support_name);

  Intake intake;
  intake.storage.given = cost;
  const bool needs_points =
      metric != nullptr || (custom != nullptr && custom->functor->takes_points());
  const bool geographic = metric != nullptr && *metric == Metric::haversine;
  if (needs_points)
    intake.source_points = take_points(backend, source.points, "source", geographic);
  if (needs_points || has_points(support)) {
    intake.support_points = take_points(backend, support.points, support_name, geographic);
    intake.dimension = static_cast<int>(support.points.columns());
  }
  if (needs_points && source.points.columns() != intake.dimension) {
    refuse("source.points has dimension ", source.points.columns(), " and ", support_name,
           ".points has dimension ", intake.dimension, "; they must be the same");
  }

  if (metric != nullptr) {
    take_metric(intake, *metric, std::move(source_weights), std::move(support_weights),
                support_name);
    return intake;
  }
  intake.problem.source = numbered_cloud(std::move(source_weights));
  intake.problem.support = numbered_cloud(std::move(support_weights));
  if (matrix != nullptr) take_matrix(intake, backend, matrix->values);
  if (custom != nullptr) take_functor(intake, backend, *custom->functor);
  return intake;
}

void check_every_point_is_reached(const Problem& problem) {
  if (problem.cost.kind != CostKind::matrix) return;
  for (const bool in_source : {true, false}) {
    if (!in_source && !problem.is_transport()) continue;
    const Cloud& rows = in_source ? problem.source : problem.support;
    const Cloud& columns = in_source ? problem.support : problem.source;
    kernels::CostView cost = problem.cost;
    cost.transposed = !in_source;
    Vec marks(problem.backend(), rows.count);
    problem.backend().for_each(rows.count, kernels::MarkStrandedRows{cost, columns.weights.data(),
                                                                     columns.count, marks.data()});
    const Index stranded = find_non_finite(rows.weights, marks);
    if (stranded >= 0) throw StrandedPoint(in_source, stranded);
  }
}

void check_functor(Backend& backend, const kernels::CostView& cost) {
  if (cost.kind != CostKind::functor) return;
  unsigned long long fault = 0;
  backend.copy(&fault, cost.functor_fault, sizeof fault, kernels::Direction::to_host);
  if (fault == 0) return;
  refuse("the custom cost of source point ", (fault - 1) >> 32U, " and support point ",
         (fault - 1) & 0xFFFFFFFFU, " is NaN or -infinity; it must be a number, or +infinity");
}

StrandedPoint::StrandedPoint(bool in_source, Index id)
    : InvalidInput(text("cost ", in_source ? "row " : "column ", id,
                        " has every pair forbidden (or leads only to points of zero weight), so "
                        "its mass cannot be moved")) {}

}  // namespace sower
