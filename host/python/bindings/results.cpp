#include "host/python/bindings/bindings.hpp"

namespace sower::python {
namespace {

nb::object to_python(double value) { return nb::float_(value); }
nb::object to_python(const Matrix& matrix) {
  return matrix.columns() > 0 ? to_numpy(matrix) : nb::none();
}

template <class T>
nb::object to_python(std::vector<T> values) {
  return to_numpy(std::move(values));
}

nb::object to_python(PlanEntries entries) {
  return nb::make_tuple(to_numpy(std::move(entries.rows)), to_numpy(std::move(entries.columns)),
                        to_numpy(std::move(entries.masses)));
}

nb::object to_python(Potentials both) {
  return nb::make_tuple(to_numpy(std::move(both.a)), to_numpy(std::move(both.b)));
}
nb::object to_python(const ObjectiveParts& parts) {
  return nb::make_tuple(parts.transport_cost, parts.plan_kl, parts.prior_kl);
}
nb::object to_python(const Posterior& both) {
  return nb::make_tuple(to_numpy(both.means), to_numpy(both.deviations));
}

nb::object to_python(MarginalFit fit) {
  return nb::make_tuple(to_numpy(std::move(fit.edges)), to_numpy(std::move(fit.observed)),
                        to_numpy(std::move(fit.fitted)));
}

nb::object to_python(const std::vector<HeldOutScore>& curve) {
  nb::list scores;
  for (const HeldOutScore& score : curve) {
    nb::dict entry;
    entry["eta"] = score.eta;
    entry["log_likelihood"] = score.log_likelihood;
    entry["standard_error"] = score.standard_error;
    scores.append(entry);
  }
  return scores;
}

nb::object to_python(Gradients all) {
  return nb::make_tuple(to_python(all.source_points), to_python(all.support_points),
                        to_numpy(std::move(all.source_weights)),
                        to_numpy(std::move(all.prior_weights)));
}

nb::object to_python(const Summary& summary) {
  nb::dict report;
  report["status"] = name(summary.status);
  report["objective"] = summary.objective;
  report["objective_error"] = summary.objective_error;
  report["mass"] = summary.mass;
  report["error"] = summary.error;
  report["error_kind"] = name(summary.error_kind);
  report["certified"] = summary.certified;
  report["gradient_norm"] = summary.gradient_norm;
  report["iterations"] = summary.iterations;
  report["samples"] = summary.samples;
  report["pair_evaluations"] = summary.pair_evaluations;
  report["seconds"] = summary.seconds;
  report["method"] = summary.method;
  report["device"] = summary.device;
  report["precision"] = name(summary.precision);
  report["epsilon"] = summary.epsilon;
  report["eta"] = summary.eta;
  report["tolerance"] = summary.tolerance;
  report["seed"] = summary.seed;
  report["ranks"] = summary.ranks;
  report["warnings"] = summary.warnings;
  return report;
}

/// A method that runs without the GIL, and returns NumPy arrays.
template <class Result, class Self, class... Arguments>
auto without_gil_method(Result (Self::*method)(Arguments...) const) {
  return [method](const Self& self, Arguments... arguments) {
    return to_python(without_gil([&] { return (self.*method)(arguments...); }));
  };
}

auto without_gil_array_method(Matrix (Plan::*method)(const Matrix&) const) {
  return [call = without_gil_method(method)](const Plan& self, const Array& array) {
    return call(self, array.matrix);
  };
}

}  // namespace

nb::dict to_dict(const Comparison& comparison) {
  nb::list runs;
  for (const ComparedRun& run : comparison.runs) {
    nb::list curve;
    for (const CurvePoint& point : run.curve) {
      curve.append(nb::make_tuple(point.seconds, point.pair_evaluations, point.true_error,
                                  point.gradient_norm, point.error));
    }
    nb::dict fields;
    fields["summary"] = to_python(run.summary);
    fields["method"] = run.method;
    fields["points"] = run.points;
    fields["support_points"] = run.support_points;
    fields["dimension"] = run.dimension;
    fields["truth_bound"] = run.truth_bound;
    fields["seconds_to_tolerance"] = run.seconds_to_tolerance;
    fields["projected"] = run.projected;
    fields["curve"] = curve;
    runs.append(fields);
  }
  nb::dict report;
  report["runs"] = runs;
  report["tolerance"] = comparison.tolerance;
  report["cancelled"] = comparison.cancelled;
  report["table"] = comparison.table();
  return report;
}

void bind_results(nb::module_& module) {
  nb::class_<Plan>(module, "Plan")
      .def("barycentric_map",
           without_gil_method(nb::overload_cast<>(&Plan::barycentric_map, nb::const_)))
      .def("map_of", without_gil_array_method(&Plan::barycentric_map))
      .def("times", without_gil_array_method(&Plan::times))
      .def("transposed_times", without_gil_array_method(&Plan::transposed_times))
      .def("top", without_gil_method(&Plan::top))
      .def("above", without_gil_method(&Plan::above))
      .def("sample", without_gil_method(&Plan::sample))
      .def("dense", without_gil_method(&Plan::dense))
      .def("partners",
           without_gil_method(nb::overload_cast<std::uint64_t>(&Plan::partners, nb::const_)))
      .def("partners_of",
           [](const Plan& self, const Array& points, std::uint64_t seed) {
             return to_python(without_gil([&] { return self.partners(points.matrix, seed); }));
           })
      .def("exact", &Plan::exact)
      .def("approximate", &Plan::approximate);
  nb::class_<Solution>(module, "Solution")
      .def("summary", [](const Solution& self) { return to_python(self.summary()); })
      .def("weights", without_gil_method(&Solution::weights))
      .def("support", without_gil_method(&Solution::support))
      .def("potentials", without_gil_method(&Solution::potentials))
      .def("objective_parts", without_gil_method(&Solution::objective_parts))
      .def("gradients", without_gil_method(&Solution::gradients))
      .def("plan", &Solution::plan);
  nb::class_<Deconvolution, Solution>(module, "Deconvolution")
      .def("log_likelihood", without_gil_method(&Deconvolution::log_likelihood))
      .def("posterior", without_gil_method(&Deconvolution::posterior))
      .def("cv_curve", without_gil_method(&Deconvolution::cv_curve))
      .def("marginal", without_gil_method(&Deconvolution::marginal))
      .def("predict",
           [](const Deconvolution& self) { return without_gil([&] { return self.predict(); }); })
      .def("predict_new", [](const Deconvolution& self, const nb::dict& fields) {
        const Matrix points = matrix_of(fields["points"]);
        const std::optional<Noise> noise = noise_of(fields);
        return without_gil([&] { return self.predict(points, noise); });
      });
  nb::class_<Prediction>(module, "Prediction")
      .def("log_likelihoods", without_gil_method(&Prediction::log_likelihoods))
      .def("means", without_gil_method(&Prediction::means))
      .def("deviations", without_gil_method(&Prediction::deviations))
      .def("quantiles", without_gil_method(&Prediction::quantiles))
      .def("above", without_gil_method(&Prediction::above))
      .def("below", without_gil_method(&Prediction::below));
  nb::class_<Mixture, Solution>(module, "Mixture")
      .def("assignments", without_gil_method(&Mixture::assignments))
      .def("memberships", without_gil_method(&Mixture::memberships));
  nb::class_<Divergence>(module, "Divergence")
      .def(nb::init<double, Solution, Solution, Solution>())
      .def_ro("value", &Divergence::value)
      .def_ro("across", &Divergence::across)
      .def_ro("within_source", &Divergence::within_source)
      .def_ro("within_target", &Divergence::within_target);
}

}  // namespace sower::python
