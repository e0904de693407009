#include "host/intake/intake.hpp"

#include "host/core/matrix_owner.hpp"
#include "host/core/text.hpp"
#include "host/intake/classes.hpp"
#include "host/marginals/marginal.hpp"

#include <algorithm>
#include <numeric>

namespace sower {
namespace {

void take_matrix(Intake& intake, Backend& backend, const Matrix& matrix) {
  DeviceMatrix values(backend, matrix, FieldName("cost.values"));
  if (detail::MatrixOwner::is_borrowed(matrix)) values.ensure_copy();
  intake.problem.cost = {
      .kind = CostKind::matrix, .matrix = values.values(), .matrix_columns = matrix.columns()};
  intake.survey = survey_matrix(intake.problem, values);
  intake.storage.matrix_copy = values.take_copy();
}

void take_functor(Intake& intake, Backend& backend, const detail::CostFunctor& functor) {
  if (!(backend.capabilities().gpu ? functor.runs_on_device() : functor.runs_on_host())) {
    refuse(FieldName("cost", "the custom cost"), " cannot run on ", backend.name(),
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

class IntakeBuilder {
 public:
  IntakeBuilder(Backend& backend, const Given& given, const Ranks& ranks)
      : backend_(backend),
        given_(given),
        ranks_(ranks),
        support_name_(given.support_name()),
        matrix_(given.matrix()) {
    intake_.storage.given = given.cost;
    intake_.problem.ranks = ranks;
  }

  Intake build() {
    check_cost();
    const std::vector<double> theta = take_theta(given_, ranks_.several());
    Vec source_weights = take_source_weights(theta);
    if (ranks_.several()) find_shares();
    const Index columns =
        count_points(given_.support, support_name_,
                     matrix_ ? std::optional(matrix_->columns()) : std::nullopt, matrix_name());
    if (columns > kMostPoints / std::ssize(theta)) {
      refuse(FieldName("sources"), " and ", support_name_.member("points"), " are ", theta.size(),
             " and ", columns, " in number; the limit on their product is ", kMostPoints);
    }
    TakenWeights prior =
        take_weights(backend_, given_.support.weights, columns, support_name_.member("weights"));
    intake_.log_prior_total = prior.log_total;
    Problem& problem = intake_.problem;
    problem.marginal = given_.task == Task::transport ? fixed_marginal() : kl_marginal();
    if (given_.task == Task::mixture) {
      Classes classes = take_classes(given_, prior.weights);
      prior.weights = exponential(classes.mixing->log_spread(classes.mixing->log_prior()));
      problem.marginal = mixed_marginal(std::move(classes.mixing));
      intake_.class_names = std::move(classes.names);
      intake_.log_prior_total = classes.log_prior_total;
    }
    take_coordinates();
    make_clouds(std::move(source_weights), std::move(prior.weights));
    if (given_.task == Task::barycenter) {
      problem.source.groups = starts_;
      problem.theta = theta;
      problem.support_ranks = ranks_;
      problem.marginal =
          mixed_marginal(Mixing::of_layers(theta, problem.support.weights.clone(), ranks_));
      problem.support = layers_of(problem.support, theta);
    }
    return std::move(intake_);
  }

 private:
  template <class Kind>
  [[nodiscard]] const Kind* cost_as() const {
    return std::get_if<Kind>(&intake_.storage.given);
  }

  [[nodiscard]] Message matrix_name() const {
    return given_.noise ? Message(name_of(*given_.noise)) : Message("the cost matrix");
  }

  [[nodiscard]] bool needs_points() const {
    if (matrix_) return false;
    const auto* custom = cost_as<CustomCost>();
    return custom != nullptr ? custom->functor->takes_points() : cost_as<Metric>() != nullptr;
  }

  void check_cost() const {
    const auto* custom = cost_as<CustomCost>();
    if (custom != nullptr && !custom->functor)
      refuse(FieldName("cost"), " has no functor; use custom_cost()");
    if (given_.task == Task::barycenter && !needs_points()) {
      refuse("a barycenter's ", FieldName("cost"), " must be a Metric, or a functor of points");
    }
  }

  Vec take_source_weights(const std::vector<double>& theta) {
    std::vector<Vec> parts;
    for (std::size_t k = 0; k < theta.size(); ++k) {
      const FieldName name = given_.source_name(k);
      const Index count =
          count_points(given_.sources[k], name,
                       matrix_ ? std::optional(matrix_->rows()) : std::nullopt, matrix_name());
      starts_.push_back(starts_.back() + count);
      if (starts_.back() > kMostPoints)
        refuse(FieldName("sources"), " have more than ", kMostPoints, " points in all");
      TakenWeights taken =
          take_weights(backend_, given_.sources[k].weights, count, name.member("weights"),
                       ranks_.several() && given_.task != Task::barycenter);
      intake_.log_source_totals.push_back(taken.log_total);
      parts.push_back(theta.size() > 1 ? combine({{theta[k], taken.weights}})
                                       : std::move(taken.weights));
    }
    return concatenate(std::move(parts));
  }

  void find_shares() {
    const bool by_theta = given_.task == Task::barycenter;
    double& log_total = intake_.log_source_totals[0];
    const double theta = given_.theta.empty()
                             ? static_cast<double>(given_.sources.size())
                             : std::accumulate(given_.theta.begin(), given_.theta.end(), 0.0);
    const double own = given_.is_placeholder ? -kInfinity : by_theta ? std::log(theta) : log_total;
    const double whole = ranks_.set_shares(own, by_theta ? kLeastTheta : 0);
    if (std::isinf(whole))
      refuse(by_theta ? FieldName("theta") : FieldName("source", "the source"),
             " has no mass on any rank");
    if (!by_theta) log_total = whole;
  }

  void take_coordinates() {
    const auto* metric = cost_as<Metric>();
    const bool geographic = metric != nullptr && *metric == Metric::haversine;
    const Matrix& support = given_.support.points;
    std::vector<Vec> parts;
    for (std::size_t k = 0; needs_points() && k < given_.sources.size(); ++k) {
      parts.push_back(take_points(backend_, given_.sources[k].points,
                                  given_.source_name(k).member("points"), geographic));
    }
    if (needs_points() || is_given(support)) {
      intake_.support_points =
          take_points(backend_, support, support_name_.member("points"), geographic);
      intake_.dimension = static_cast<int>(support.columns());
    }
    for (std::size_t k = 0; k < parts.size(); ++k) {
      const FieldName name = given_.source_name(k).member("points");
      check_dimensions(name, given_.sources[k].points.columns(), support_name_.member("points"),
                       support.columns());
      // Only to name a zero vector by its own input and row.
      if (parts.size() > 1 && metric != nullptr && *metric == Metric::cosine) {
        static_cast<void>(Embedding(*metric, intake_.dimension).project(parts[k].clone(), name));
      }
    }
    if (!parts.empty()) intake_.source_points = concatenate(std::move(parts));
    if (given_.noise) take_noise();
  }

  void take_noise() {
    const NoiseModel& noise = intake_.noise.emplace(
        backend_, *given_.noise,
        ObservedPoints{intake_.source_points, starts_.back(), intake_.dimension,
                       given_.source_name(0).member("points"), name_of(*given_.noise)},
        ranks_);
    if (noise.is_metric()) return;
    intake_.problem.noise = noise.cost_under(intake_.support_points, support_name_.member("points"),
                                             intake_.storage.noise_records);
    intake_.storage.given = functor_of(backend_, *intake_.problem.noise);
  }

  void make_clouds(Vec source_weights, Vec support_weights) {
    Problem& problem = intake_.problem;
    if (const auto* metric = cost_as<Metric>()) {
      Embedding& embedding = intake_.embedding.emplace(
          *metric, intake_.dimension,
          intake_.noise ? intake_.noise->whitening() : std::vector<double>());
      problem.cost = embedding.cost();
      const auto cloud_of = [&](Vec& points, Vec weights, const FieldName& name) {
        const bool is_source = &points == &intake_.source_points;
        Vec projected = embedding.project(embedding.is_shift() ? std::move(points) : points.clone(),
                                          name.member("points"));
        if (is_source) embedding.fix_centre(projected, weights, ranks_);
        if (is_source && intake_.noise) {
          // In sigmas. A given support's proof allows for the rounding, until it could not succeed.
          constexpr double kReachOfFoundAtoms = 1e4;
          constexpr double kReachOfSupport = 1e10;
          embedding.keep_digits(projected, intake_.noise->terms().sigmas,
                                given_.has_found_support ? kReachOfFoundAtoms : kReachOfSupport,
                                ranks_);
        }
        Vec embedded = embedding.centred(std::move(projected));
        return make_cloud(std::move(weights), std::move(embedded), problem.cost.dimension);
      };
      problem.source =
          cloud_of(intake_.source_points, std::move(source_weights), given_.source_name(0));
      problem.support = cloud_of(intake_.support_points, std::move(support_weights), support_name_);
      return;
    }
    problem.source = numbered_cloud(std::move(source_weights));
    problem.support = numbered_cloud(std::move(support_weights));
    if (const auto* matrix = cost_as<CostMatrix>()) take_matrix(intake_, backend_, matrix->values);
    if (const auto* custom = cost_as<CustomCost>()) {
      take_functor(intake_, backend_, *custom->functor);
      if (!intake_.noise) intake_.survey = survey_functor(problem);
    }
    if (!intake_.survey.gaps.empty()) problem.least_marker = intake_.survey.gaps[0].least_marker;
    intake_.mass_rounding = mass_rounding();
  }

  [[nodiscard]] double mass_rounding() const {
    // A few roundings of each weight in floats; in doubles, those of long sums too.
    constexpr double kOfFloats = 0x1p-22;
    constexpr double kOfDoubles = 1e-12;
    const auto* components = std::get_if<Matrix>(&given_.components);
    const bool floats = given_.sources[0].weights.values().holds_floats() ||
                        given_.support.weights.values().holds_floats() ||
                        (components != nullptr && components->holds_floats());
    return ranks_.any(floats) ? kOfFloats : kOfDoubles;
  }

  Backend& backend_;
  const Given& given_;
  const Ranks& ranks_;
  FieldName support_name_;
  std::optional<Matrix> matrix_;
  std::vector<Index> starts_{0};
  Intake intake_;
};

}  // namespace

Intake take_in(Backend& backend, const Given& given, const Ranks& ranks) {
  return IntakeBuilder(backend, given, ranks).build();
}

TakenCloud take_more(const Intake& intake, const Measure& measure, const FieldName& name) {
  Backend& backend = intake.problem.backend();
  const Embedding& embedding = intake.embedding.value();
  TakenWeights taken =
      take_weights(backend, measure.weights, count_points(measure, name), name.member("weights"));
  Vec points =
      take_points(backend, measure.points, name.member("points"), embedding.is_geographic());
  check_dimensions(name.member("points"), measure.points.columns(),
                   FieldName("prior.points", "the support"), intake.dimension);
  points = embedding.centred(embedding.project(std::move(points), name.member("points")));
  return {make_cloud(std::move(taken.weights), std::move(points), intake.problem.cost.dimension),
          taken.log_total};
}

void check_dimensions(const FieldName& name, Index dimension, const FieldName& other_name,
                      Index other_dimension) {
  if (dimension == other_dimension) return;
  refuse(name, " has dimension ", dimension, " and ", other_name, " has dimension ",
         other_dimension, "; they must be the same");
}

std::vector<double> take_theta(const Given& given, bool is_shard) {
  const std::size_t count = given.sources.size();
  if (count == 0) refuse(FieldName("sources"), " is empty; a barycenter needs at least one");
  std::vector<double> theta = given.theta.empty() ? std::vector(count, 1.0) : given.theta;
  if (theta.size() != count) {
    refuse(FieldName("theta"), " has ", theta.size(), " values; it needs one for each of the ",
           count, " sources");
  }
  for (std::size_t k = 0; k < count; ++k) {
    if (!(theta[k] >= 0 && theta[k] <= 1e290)) {
      refuse(FieldName("theta").at(static_cast<Index>(k)), " is ", theta[k],
             "; it must be finite and not negative");
    }
  }
  const double total = std::accumulate(theta.begin(), theta.end(), 0.0);
  if (total == 0 && is_shard) return std::vector(count, 1 / static_cast<double>(count));
  if (total == 0) refuse(FieldName("theta"), " sums to zero; at least one value must be positive");
  for (double& share : theta) share = std::max(share / total, kLeastTheta);
  return theta;
}

}  // namespace sower
