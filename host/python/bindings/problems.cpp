#include "host/python/bindings/bindings.hpp"

#include <sower/custom_cost.hpp>

#include <algorithm>
#include <array>
#include <cfloat>

namespace sower::python {
namespace {

/// Calls function(x, y) on whole tiles, with points in the last axis of arrays that broadcast.
class PythonCost final : public detail::CostFunctor {
 public:
  explicit PythonCost(nb::handle function) : function_(shared_object(function)) {}

  [[nodiscard]] bool takes_points() const override { return true; }
  [[nodiscard]] bool runs_on_host() const override { return true; }
  [[nodiscard]] bool runs_on_device() const override { return false; }
  int evaluate_on_device(const detail::CostRequest& /*request*/, void* /*stream*/) const override {
    // Never called, since runs_on_device() is false.
    return -1;
  }

  void evaluate_on_host(const detail::CostRequest& request) const override {
    const nb::gil_scoped_acquire held;
    const std::int64_t rows = request.row_count;
    const std::int64_t columns = request.paired ? 1 : request.column_count;
    const int width = request.dimension;
    const auto points = [width](const double* all, const std::int32_t* ids, std::int64_t outer,
                                std::int64_t inner) {
      std::vector<double> picked(outer * inner * width);
      for (std::int64_t p = 0; p < outer * inner; ++p)
        std::copy_n(all + std::int64_t{ids[p]} * width, width, &picked[p * width]);
      return to_numpy(std::move(picked)).attr("reshape")(outer, inner, width);
    };
    const nb::object result = (*function_)(
        points(request.source_points, request.rows, rows, 1),
        points(request.support_points, request.columns, request.paired ? rows : 1, columns));
    const Matrix costs = matrix_of(result);
    for (std::int64_t r = 0; r < rows; ++r) {
      for (std::int64_t c = 0; c < columns; ++c) {
        const double cost = costs(r, c);
        request.costs[r * request.row_stride + c * request.column_stride] =
            cost >= -DBL_MAX && cost <= detail::kLargestCost ? cost : HUGE_VAL;
        if (cost >= -DBL_MAX) continue;
        // As CostRequest::fault is read: the row in the high half, the column in the low, plus 1.
        *request.fault =
            1 + (static_cast<unsigned long long>(request.rows[r]) << 32U |
                 static_cast<unsigned long long>(request.columns[request.paired ? r : c]));
      }
    }
  }

 private:
  std::shared_ptr<nb::object> function_;
};

/// A problem's fields. A measure is a pair of its points and its weights.
class Fields {
 public:
  explicit Fields(nb::dict fields) : fields_(std::move(fields)) {}

  nb::object operator[](const char* key) const {
    return fields_.contains(key) ? nb::object(fields_[key]) : nb::none();
  }

  [[nodiscard]] const nb::dict& all() const { return fields_; }
  static Measure measure_of(nb::handle pair) { return {matrix_of(pair[0]), weights_of(pair[1])}; }
  [[nodiscard]] Measure source() const { return measure_of((*this)["sources"][0]); }
  [[nodiscard]] Measure support() const { return measure_of((*this)["support"]); }
  [[nodiscard]] std::optional<double> number(const char* key) const {
    return nb::cast<std::optional<double>>((*this)[key]);
  }
  [[nodiscard]] bool flag(const char* key) const { return nb::cast<bool>(nb::bool_((*this)[key])); }

  /// A Metric's position, an Array, or a function.
  [[nodiscard]] Cost cost() const {
    const nb::object cost = (*this)["cost"];
    if (nb::isinstance<nb::int_>(cost)) return static_cast<Metric>(nb::cast<int>(cost));
    if (nb::isinstance<Array>(cost)) return CostMatrix{shared_matrix_of(cost)};
    return CustomCost{std::make_shared<PythonCost>(cost)};
  }

 private:
  nb::dict fields_;
};

EstimateProblem estimate_of(const Fields& fields) {
  return {fields.source(),          fields.support(),     fields.cost(),
          fields.number("epsilon"), fields.number("eta"), fields.flag("free_support")};
}

TransportProblem transport_of(const Fields& fields) {
  return {fields.source(),
          fields.support(),
          fields.cost(),
          fields.number("epsilon"),
          fields.number("relax_source"),
          fields.number("relax_support")};
}

BarycenterProblem barycenter_of(const Fields& fields) {
  BarycenterProblem problem{{},
                            nb::cast<std::vector<double>>(fields["theta"]),
                            fields.support(),
                            fields.cost(),
                            fields.number("epsilon"),
                            fields.number("eta"),
                            fields.flag("debiased"),
                            fields.flag("free_support")};
  for (const nb::handle source : fields["sources"])
    problem.sources.push_back(Fields::measure_of(source));
  return problem;
}

DeconvolveProblem deconvolve_of(const Fields& fields) {
  DeconvolveProblem problem{.source = fields.source(),
                            .prior = fields.support(),
                            .eta = fields.number("eta").value_or(0),
                            .noise = noise_of(fields.all())};
  if (!fields["folds"].is_none()) problem.cross_validation = {nb::cast<int>(fields["folds"])};
  return problem;
}

MixtureProblem mixture_of(const Fields& fields) {
  MixtureProblem problem{fields.source(),
                         fields.support(),
                         matrix_of(fields["components"]),
                         fields.cost(),
                         fields.number("epsilon"),
                         fields.number("eta"),
                         weights_of(fields["class_prior"])};
  if (!fields["labels"].is_none())
    problem.components = nb::cast<std::vector<std::int64_t>>(fields["labels"]);
  return problem;
}

StreamProblem stream_of(const Fields& fields) {
  // The Python arrays do not outlive the call, so each piece is copied.
  const auto read = [function = shared_object(fields["read"])](std::int64_t number) {
    const nb::gil_scoped_acquire held;
    const nb::object piece = (*function)(number);
    Measure measure{copy_of(matrix_of(piece[0]))};
    const Matrix weights = copy_of(matrix_of(piece[1]));
    const auto* first = static_cast<const double*>(weights.data());
    if (!piece[1].is_none()) measure.weights = std::vector(first, first + weights.rows());
    return measure;
  };
  StreamProblem problem{Draws{[read](std::int64_t count) { return read(count).points; }},
                        fields.support(), std::get<Metric>(fields.cost()), fields.number("epsilon"),
                        fields.number("eta")};
  if (!fields["chunks"].is_none())
    problem.source = Chunks{nb::cast<std::int64_t>(fields["chunks"]), read};
  return problem;
}

template <class Solve, class Read>
void bind(nb::module_& module, const char* name, Solve solve, Read problem_of) {
  module.def(name, [=](const nb::dict& fields, const nb::dict& given) {
    const auto problem = problem_of(Fields(fields));
    const Options options = options_of(given);
    try {
      return without_gil([&] { return solve(problem, options); });
    } catch (const InvalidInput& error) {
      set_value_error(error, fields);
      throw nb::python_error();
    }
  });
}

template <class Solve, class Read>
void bind_batch(nb::module_& module, const char* name, Solve solve, Read problem_of) {
  module.def(name, [=](const nb::list& members, const nb::dict& given) {
    std::vector<std::invoke_result_t<Read, Fields>> problems;
    problems.reserve(members.size());
    for (const nb::handle fields : members)
      problems.push_back(problem_of(Fields(nb::borrow<nb::dict>(fields))));
    const Options options = options_of(given);
    try {
      return without_gil([&] { return solve(problems, options); });
    } catch (const InvalidInput& error) {
      const std::optional<Field> field = error.field();
      set_value_error(
          error, field && field->item ? nb::cast<nb::dict>(members[*field->item]) : nb::dict());
      throw nb::python_error();
    }
  });
}

nb::dict compare_methods(const nb::dict& given_fields, const nb::dict& given) {
  const Fields fields(given_fields);
  CompareOptions options{{}, options_of(given)};
  for (const nb::handle name : given["methods"])
    options.methods.push_back(method_of(nb::cast<std::string>(name), given));
  const auto race = [&](const auto& problem) {
    return to_dict(without_gil([&] { return compare(problem, options); }));
  };
  if (fields["points"].is_none()) return race(estimate_of(fields));
  using Counts = std::vector<std::int64_t>;
  return race(MadeProblems{nb::cast<Counts>(fields["points"]),
                           nb::cast<Counts>(fields["dimensions"]), fields.number("epsilon"),
                           fields.number("eta")});
}

}  // namespace

std::optional<Noise> noise_of(const nb::dict& fields) {
  if (fields.contains("sigma")) return Gaussian{matrix_of(fields["sigma"])};
  if (fields.contains("covariance")) return Covariance{matrix_of(fields["covariance"])};
  if (fields.contains("exposure")) return Poisson{matrix_of(fields["exposure"])};
  if (fields.contains("trials")) return Binomial{matrix_of(fields["trials"])};
  if (fields.contains("likelihoods")) return Likelihoods{shared_matrix_of(fields["likelihoods"])};
  if (!fields.contains("log_likelihoods")) return std::nullopt;
  return LogLikelihoods{shared_matrix_of(fields["log_likelihoods"])};
}

void bind_problems(nb::module_& module) {
  module.def("compare", compare_methods);
  bind(module, "estimate", estimate, estimate_of);
  bind(module, "transport", transport, transport_of);
  bind(module, "barycenter", barycenter, barycenter_of);
  bind(module, "deconvolve", deconvolve, deconvolve_of);
  bind(module, "mixture", mixture, mixture_of);
  bind(module, "estimate_stream", estimate_stream, stream_of);
  bind(module, "transport_stream", transport_stream, stream_of);
  bind_batch(module, "estimate_batch", estimate_batch, estimate_of);
  bind_batch(module, "transport_batch", transport_batch, transport_of);
  bind(
      module, "sinkhorn_divergence",
      [](const auto& both, const Options& options) {
        const auto& [problem, earlier] = both;
        return earlier ? sinkhorn_divergence_from(*earlier, problem, options)
                       : sinkhorn_divergence(problem, options);
      },
      [](const Fields& fields) {
        return std::pair(transport_of(fields),
                         nb::cast<std::optional<Divergence>>(fields["earlier"]));
      });
}

}  // namespace sower::python
