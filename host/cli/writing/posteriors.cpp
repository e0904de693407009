#include "host/cli/writing/posteriors.hpp"

#include "host/cli/writing/matrices.hpp"
#include "host/io/numbers.hpp"

namespace sower::cli {

std::string encode_posterior(const Arguments& arguments, const Inputs& inputs,
                             const Deconvolution& fit) {
  const PlanArguments& plan = arguments.plan;
  const bool are_new = !plan.predict.empty();
  const std::vector<std::string> names = inputs.coordinate_names();
  std::vector<std::string> headings;
  const Matrix table = arguments.ranks().gather_rows([&] {
    const Prediction prediction =
        are_new ? fit.predict(inputs.new_points.measure.points, inputs.new_noise) : fit.predict();
    std::vector<Matrix> parts;
    const auto add = [&](const std::string& prefix, Matrix part) {
      for (const std::string& name : names) headings.push_back(prefix + '_' += name);
      parts.push_back(std::move(part));
    };
    if (!names.empty()) {
      add("mean", prediction.means());
      add("sd", prediction.deviations());
    }
    for (const double level : plan.quantiles)
      add("q" + io::number_text(level), prediction.quantiles(level));
    for (const double threshold : plan.tails) {
      add("below_" + io::number_text(threshold), prediction.below(threshold));
      add("above_" + io::number_text(threshold), prediction.above(threshold));
    }
    if (are_new || names.empty()) {
      headings.emplace_back("log_likelihood");
      parts.emplace_back(prediction.log_likelihoods(), 1);
    }
    return side_by_side(parts);
  });
  if (!arguments.ranks().is_root()) return {};
  LoadedMeasure labelled = are_new ? inputs.new_points : inputs.sources[0];
  if (!labelled.file) labelled.file = inputs.cost_file;
  return encode_matrix(plan.posterior, table, headings, &labelled);
}

}  // namespace sower::cli
