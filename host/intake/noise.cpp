#include "host/intake/noise.hpp"

#include "host/core/matrix_owner.hpp"
#include "host/core/text.hpp"
#include "host/intake/given.hpp"

#include <algorithm>

namespace sower {
namespace {

using kernels::NoiseKind;

class NoiseFunctor final : public detail::CostFunctor {
 public:
  NoiseFunctor(Backend& backend, const NoiseCost& cost) : backend_(backend), cost_(cost) {}

  [[nodiscard]] bool takes_points() const override { return false; }
  [[nodiscard]] bool runs_on_host() const override { return true; }
  [[nodiscard]] bool runs_on_device() const override { return true; }

  void evaluate_on_host(const detail::CostRequest& request) const override {
    const kernels::NoiseCosts costs{request, cost_.view, cost_.records};
    for (Index c = 0; c < request.column_count; ++c) {
      for (Index r = 0; r < request.row_count; ++r) costs.store(r, c);
    }
  }

  int evaluate_on_device(const detail::CostRequest& request, void* /*stream*/) const override {
    backend_.for_each(request.row_count * request.column_count,
                      kernels::NoiseCosts{request, cost_.view, cost_.records});
    return 0;
  }

 private:
  Backend& backend_;
  NoiseCost cost_;
};

}  // namespace

NoiseModel::NoiseModel(Backend& backend, const Noise& noise, const ObservedPoints& points,
                       const Ranks& ranks)
    : name_(points.noise_name) {
  std::visit(
      [&]<class Kind>(const Kind& given) {
        if constexpr (requires { terms_of(given, points); }) {
          terms_ = terms_of(given, points);
          view_ = {.kind = terms_.kind, .dimension = points.dimension};
          agree_on_rows(backend, noise, points.count, ranks);
        } else {
          take_likelihoods(backend, given.values, std::is_same_v<Kind, LogLikelihoods>);
        }
      },
      noise);
  device_terms_ = Vec::from_host(backend, terms_.terms);
  device_centres_ = Vec::from_host(backend, terms_.centres);
  view_.terms = device_terms_.data();
  view_.centres = family() == CountFamily::none ? points.values.data() : device_centres_.data();
  view_.stride = std::ssize(terms_.terms) > view_.term_count() ? view_.term_count() : 0;
}

void NoiseModel::agree_on_rows(Backend& backend, const Noise& noise, Index count,
                               const Ranks& ranks) {
  const bool of_counts = family() != CountFamily::none;
  // A shard of one row cannot tell by itself whether its noise is everyone's.
  const auto firsts = ranks.gather(of_counts ? std::span(terms_.sizes).first(1)
                                             : std::span(terms_.terms).first(view_.term_count()));
  const bool by_row =
      ranks.any(terms_.given_rows > 1) || std::ranges::count(firsts, firsts[0]) < ranks.size();
  if (ranks.any(by_row && terms_.given_rows != count))
    refuse(name_, " must be the same on every rank, or have a row for each observation");
  const Matrix values = values_of(noise);
  is_metric_ = !by_row && !of_counts && std::ranges::count(terms_.sigmas, 0.0) == 0;
  is_round_ = is_metric_ && kind() == NoiseKind::gaussian && values.columns() == 1;
  const std::vector<double>& own = of_counts ? terms_.sizes : terms_.terms;
  const Index width = std::ssize(firsts[0]);
  if (by_row && (ranks.several() || !std::equal(own.begin() + width, own.end(), own.begin())))
    return;
  // A copy, since the caller's array may be a view.
  std::vector<double> first = host_values(backend, values, name_);
  if (by_row) first.resize(values.columns());
  shared_ = with_values(noise, {std::move(first), values.columns()});
}

void NoiseModel::take_likelihoods(Backend& backend, const Matrix& matrix, bool in_logs) {
  DeviceMatrix values(backend, matrix, name_);
  if (detail::MatrixOwner::is_borrowed(matrix)) values.ensure_copy();
  matrix_ = matrix;
  terms_.kind = in_logs ? NoiseKind::log_likelihoods : NoiseKind::likelihoods;
  terms_.given_rows = matrix.rows();
  view_ = {.kind = terms_.kind, .matrix = values.values(), .matrix_columns = matrix.columns()};
  const double lowest = in_logs ? -kInfinity : 0;
  Vec largest(backend, matrix.rows());
  row_keys_ = Vec(backend, matrix.rows());
  backend.for_each(
      matrix.rows(),
      kernels::SurveyLikelihoods{
          {}, view_.matrix, matrix.columns(), lowest, largest.data(), row_keys_.data()});
  for (const double top : largest.to_host()) {
    if (std::isnan(top)) {
      values.check_range(lowest, DBL_MAX,
                         in_logs ? "a log-likelihood must be finite, or -infinity"
                                 : "a likelihood must be finite and not negative");
    }
    // Where nothing explains the row, any finite term leaves it so.
    const bool explained = in_logs ? top > lowest : top >= DBL_MIN;
    terms_.terms.push_back(!explained ? 0 : in_logs ? top : 1 / top);
    terms_.log_peaks.push_back(!explained ? 0 : in_logs ? top : std::log(top));
  }
  matrix_copy_ = values.take_copy();
}

std::vector<double> NoiseModel::whitening() const {
  if (is_round_) return {};
  const int dimension = view_.dimension;
  if (kind() == NoiseKind::correlated) {
    const auto first = terms_.terms.begin() + dimension;
    return {first, first + kernels::triangle_size(dimension)};
  }
  std::vector<double> scales = terms_.sigmas;
  for (double& scale : scales) scale = 1 / (std::sqrt(2.0) * scale);
  return scales;
}

NoiseCost NoiseModel::cost_under(const Vec& support, const FieldName& name, Vec& records) const {
  if (family() == CountFamily::none) return {view_, support.data(), family(), terms_.rounding};
  const std::vector<double> values = support.to_host();
  const bool poisson = family() == CountFamily::poisson;
  for (Index j = 0; j < std::ssize(values); ++j) {
    if (values[j] >= 0 && (poisson || values[j] <= 1)) continue;
    refuse(name.at(j, 0), " is ", values[j],
           poisson ? "; a Poisson rate must not be negative"
                   : "; a binomial probability must be from 0 to 1");
  }
  records = Vec::from_host(support.backend(), records_of_values(family(), values));
  return {view_, records.data(), family(), terms_.rounding};
}

void NoiseModel::merge_equal_rows(Cloud& cloud, Placement& placement) const {
  if (is_matrix()) {
    placement.merge_equal_rows(cloud, row_keys_, view_.matrix, view_.matrix_columns);
    return;
  }
  // A count's terms start with its size, and the count.
  const bool of_counts = family() != CountFamily::none;
  const int own = of_counts ? 0 : view_.dimension;
  const int shared = of_counts ? 2 : static_cast<int>(view_.stride);
  Backend& backend = cloud.weights.backend();
  Vec rows(backend, cloud.count * (own + shared));
  backend.for_each(cloud.count, kernels::ListObservations{view_, own, shared, rows.data()});
  placement.merge_equal_rows(cloud, rows, {rows.data()}, own + shared);
}

void NoiseModel::refuse_unexplained(Index row, const FieldName& points) const {
  if (is_matrix()) {
    refuse(name_.row(row), " is ", kind() == NoiseKind::likelihoods ? "0" : "-infinity",
           " under every component that has weight, so none can explain it",
           kind() == NoiseKind::likelihoods ? Message("; if its densities underflow, give them as ",
                                                      FieldName("log_likelihoods"))
                                            : Message());
  }
  refuse(points.row(row), " is impossible under every point of the support that has weight, so ",
         "no component can explain it",
         family() == CountFamily::none ? "; an exact observation needs a point of its own" : "");
}

CustomCost functor_of(Backend& backend, const NoiseCost& cost) {
  return {std::make_shared<NoiseFunctor>(backend, cost)};
}

}  // namespace sower
