#include "host/api/prediction.hpp"

#include "host/softmin/ratios.hpp"

#include <algorithm>
#include <numeric>

namespace sower {

using detail::SolutionState;
using kernels::RowStatistic;

/// The fit's own rows are those of its problem, where equal ones have merged.
struct detail::PredictionState {
  /// First, so that its back end outlives every buffer.
  std::shared_ptr<SolutionState> fit;
  /// Only for new observations.
  Vec points;
  std::optional<NoiseModel> noise;
  Vec support;
  Vec records;

  Monitor unwatched;
  std::optional<Ratios> ratios;
  /// The support, in the caller's order.
  ComponentList components;
  std::vector<double> masses;
  Vec softmin;
  std::vector<double> log_likelihoods;
  /// Exact observations that are no atom, and their points. Each is its own posterior.
  std::vector<std::pair<Index, std::vector<double>>> strays;

  PredictionState() = default;
  PredictionState(const PredictionState&) = delete;
  PredictionState& operator=(const PredictionState&) = delete;
  /// Another thread may be using the back end.
  ~PredictionState() {
    const std::scoped_lock lock(fit->mutex);
    ratios.reset();
    noise.reset();
    for (Vec* held : {&points, &support, &records, &softmin}) *held = {};
  }

  [[nodiscard]] const NoiseModel& model() const { return noise ? *noise : *fit->intake->noise; }
  [[nodiscard]] std::vector<double> to_caller(const Vec& values) const {
    if (noise) return values.to_host();
    return fit->is_placeholder ? std::vector<double>()
                               : fit->intake->source_placement.to_caller(values).to_host();
  }
};

namespace {

using detail::PredictionState;

void take_own_rows(PredictionState& state) {
  const Intake& intake = *state.fit->intake;
  state.ratios = Ratios::of(intake.problem, state.unwatched);
  state.components = components_of(intake.problem);
  std::vector<Id> places = intake.support_placement.places(intake.problem.support);
  for (Id& place : places) place = state.components.ids[place];
  state.components.ids = std::move(places);
}

void take_new_rows(PredictionState& state, const Matrix& points, const Noise& noise) {
  const Intake& intake = *state.fit->intake;
  Backend& backend = intake.problem.backend();
  const FieldName name("new.points", "points");
  const FieldName noise_name("new.noise", name_of(noise).name());
  const Index columns = state.fit->weights.size();
  Index rows = points.rows();
  if (is_matrix(noise)) {
    const Matrix values = values_of(noise);
    rows = values.rows();
    if (values.columns() != columns) {
      refuse(noise_name, " has ", values.columns(), " columns; it needs one for each of the ",
             columns, " components");
    }
  } else {
    if (intake.dimension == 0)
      refuse("the fit's components have no points, so new observations need ",
             FieldName("likelihoods"), " or ", FieldName("log_likelihoods"));
    state.points = take_points(backend, points, name, false);
    check_dimensions(name, points.columns(), FieldName("prior.points", "the support"),
                     intake.dimension);
    state.support = take_points(backend, state.fit->support, FieldName("prior.points"), false);
  }
  if (rows == 0 || rows > kMostPoints)
    refuse(is_matrix(noise) ? noise_name : name, " has ", rows, " rows; it needs from 1 to ",
           kMostPoints);
  const NoiseCost cost =
      state.noise
          .emplace(backend, noise,
                   ObservedPoints{state.points, rows, intake.dimension, name, noise_name})
          .cost_under(state.support, FieldName("prior.points"), state.records);
  state.ratios.emplace(backend, cost.view, rows, nullptr, nullptr, state.unwatched);
  state.components = ComponentList::all(cost.records, columns);
}

void score_rows(PredictionState& state) {
  state.ratios->keep_small_ratios();
  state.masses = state.fit->weights.to_host();
  state.softmin = state.ratios->softmin({state.components, state.masses});
  state.log_likelihoods = state.to_caller(state.softmin);
  for (Index i = 0; i < std::ssize(state.log_likelihoods); ++i)
    state.log_likelihoods[i] = state.model().log_peak(i) - state.log_likelihoods[i];
}

/// Beyond it, neighbouring atoms' costs round to the same number.
void check_new_rows_are_near(const PredictionState& state) {
  constexpr double kLargestNewCost = 1e24;
  for (Index i = 0; !state.model().is_matrix() && i < std::ssize(state.log_likelihoods); ++i) {
    if (state.log_likelihoods[i] > -kLargestNewCost || std::isinf(state.log_likelihoods[i]))
      continue;
    refuse(FieldName("new.points", "points").row(i), " is over 1e12 deviations from every atom, ",
           "too far for doubles to tell which is nearest");
  }
}

void settle_unexplained_rows(PredictionState& state) {
  const NoiseModel& noise = state.model();
  const int dimension = state.fit->intake->dimension;
  std::vector<double> points;
  for (Index i = 0; i < std::ssize(state.log_likelihoods); ++i) {
    if (std::isfinite(state.log_likelihoods[i])) continue;
    bool exact = noise.kind() == kernels::NoiseKind::gaussian;
    for (int k = 0; exact && k < dimension; ++k) exact = noise.sigma(i, k) == 0;
    if (!exact)
      noise.refuse_unexplained(
          i, state.noise ? FieldName("new.points", "points") : FieldName("source.points"));
    if (points.empty())
      points = state.noise ? state.points.to_host() : state.fit->given_points(Onto::source);
    const auto first = points.begin() + i * dimension;
    state.strays.emplace_back(i, std::vector(first, first + dimension));
  }
}

template <class Take>
std::shared_ptr<PredictionState> scored(const std::shared_ptr<SolutionState>& fit,
                                        const Take& take) {
  auto state = std::make_shared<PredictionState>();
  state->fit = fit;
  fit->with_backend([&](const Problem& /*problem*/) {
    take(*state);
    return true;
  });
  return state;
}

/// The atoms in ascending order of one coordinate, with its values.
struct Ascending {
  WeightedComponents atoms;
  std::vector<double> values;
};

/// of_rows(atoms) gives a coordinate's column, and of_point(value) that of a known value.
template <class OfRows, class OfPoint>
Matrix for_each_coordinate(const PredictionState& state, const OfRows& of_rows,
                           const OfPoint& of_point) {
  const int width = state.fit->intake->dimension;
  if (width == 0) refuse("a posterior needs the components' points, and none were given");
  return state.fit->with_backend([&](const Problem& problem) {
    const std::vector<double> support =
        host_values(problem.backend(), state.fit->support, FieldName("prior.points"));
    std::vector<double> all(state.log_likelihoods.size() * width);
    std::vector<Id> order = ComponentList::all(nullptr, std::ssize(state.masses)).ids;
    std::erase_if(order, [&](Id j) { return !(state.masses[j] > 0); });
    for (int k = 0; k < width; ++k) {
      std::ranges::stable_sort(order, {}, [&](Id j) { return support[Index{j} * width + k]; });
      ComponentList list{state.components.records, {}};
      std::vector<double> values;
      for (const Id j : order) {
        list.ids.push_back(state.components.ids[j]);
        values.push_back(support[Index{j} * width + k]);
      }
      const std::vector<double> column =
          of_rows(Ascending{{list, gather(state.masses, order)}, std::move(values)});
      for (std::size_t i = 0; i < column.size(); ++i) all[i * width + k] = column[i];
      for (const auto& [i, point] : state.strays) all[i * width + k] = of_point(point[k]);
    }
    return Matrix(std::move(all), width);
  });
}

Vec posterior_means(const PredictionState& state, const Ascending& sorted) {
  return state.ratios->summarise(sorted.atoms, state.softmin, RowStatistic::mean,
                                 Vec::from_host(state.softmin.backend(), sorted.values));
}

/// The posterior mean of a function of the value.
template <class Function>
Matrix expectations(const PredictionState& state, const Function& function) {
  return for_each_coordinate(
      state,
      [&](Ascending sorted) {
        std::ranges::transform(sorted.values, sorted.values.begin(), function);
        return state.to_caller(posterior_means(state, sorted));
      },
      function);
}

void check_threshold(double threshold) {
  if (std::isnan(threshold)) refuse(FieldName("tail", "threshold"), " is NaN; it must be a number");
}

}  // namespace

Prediction::Prediction(std::shared_ptr<const PredictionState> state) : state_(std::move(state)) {}

const std::vector<double>& Prediction::log_likelihoods() const { return state_->log_likelihoods; }

Matrix Prediction::means() const {
  return expectations(*state_, [](double value) { return value; });
}

Matrix Prediction::above(double threshold) const {
  check_threshold(threshold);
  return expectations(*state_, [=](double value) { return value > threshold ? 1.0 : 0.0; });
}

Matrix Prediction::below(double threshold) const {
  check_threshold(threshold);
  return expectations(*state_, [=](double value) { return value < threshold ? 1.0 : 0.0; });
}

/// About each row's own mean, or the variance would cancel.
Matrix Prediction::deviations() const {
  const PredictionState& state = *state_;
  return for_each_coordinate(
      state,
      [&](const Ascending& sorted) {
        std::vector<double> spreads = state.to_caller(
            state.ratios->summarise(sorted.atoms, state.softmin, RowStatistic::spread,
                                    Vec::from_host(state.softmin.backend(), sorted.values),
                                    posterior_means(state, sorted)));
        for (double& spread : spreads) spread = std::sqrt(spread);
        return spreads;
      },
      [](double /*value*/) { return 0.0; });
}

Matrix Prediction::quantiles(double level) const {
  if (!(level > 0 && level < 1))
    refuse(FieldName("level"), " is ", level, "; it must be above 0 and below 1");
  const PredictionState& state = *state_;
  return for_each_coordinate(
      state,
      [&](Ascending sorted) {
        // An upper tail is summed from its own end, where it does not round away.
        const bool from_top = level > 0.5;
        if (from_top) {
          std::ranges::reverse(sorted.atoms.list.ids);
          std::ranges::reverse(sorted.atoms.log_masses);
          std::ranges::reverse(sorted.values);
        }
        std::vector<double> found = state.to_caller(
            state.ratios->summarise(sorted.atoms, state.softmin, RowStatistic::rank, {}, {},
                                    from_top ? std::nextafter(1 - level, 1.0) : level));
        for (double& rank : found)
          rank = sorted.values[std::min(static_cast<std::size_t>(rank), sorted.values.size() - 1)];
        return found;
      },
      [](double value) { return value; });
}

std::vector<double> own_costs(const std::shared_ptr<SolutionState>& fit) {
  std::vector<double> costs;
  scored(fit, [&costs](PredictionState& state) {
    take_own_rows(state);
    score_rows(state);
    costs = state.to_caller(state.softmin);
  });
  return costs;
}

Prediction Deconvolution::predict() const {
  return Prediction(scored(shared_state(), [](PredictionState& state) {
    take_own_rows(state);
    score_rows(state);
    settle_unexplained_rows(state);
  }));
}

Prediction Deconvolution::predict(const Matrix& points, const std::optional<Noise>& noise) const {
  const NoiseModel& own = *state().intake->noise;
  if (!noise && !own.shared()) {
    refuse(own.name(), " is missing; the fit's observations each had their own, so new ones need ",
           "theirs");
  }
  return Prediction(scored(shared_state(), [&](PredictionState& state) {
    take_new_rows(state, points, noise ? *noise : *own.shared());
    score_rows(state);
    check_new_rows_are_near(state);
    settle_unexplained_rows(state);
  }));
}

}  // namespace sower
