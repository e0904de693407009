#include "host/cli/messages.hpp"

#include "host/core/text.hpp"

#include <map>

namespace sower::cli {
namespace {

/// Empty where the library's own words will do.
using Spelling = std::optional<std::string>;

Spelling option_for(const std::string& field) {
  static const std::map<std::string_view, const char*> options{
      {"certify", "--certify"},
      {"checkpoint.every_seconds", "--checkpoint-every"},
      {"class_prior", "--class-prior"},
      {"components", "--components"},
      {"covariance", "--covariance"},
      {"cross_validation.folds", "--folds"},
      {"debiased", "--debiased"},
      {"dimensions", "--dimension"},
      {"epsilon", "--epsilon"},
      {"eta", "--eta"},
      {"exposure", "--exposure"},
      {"free_support", "--free-support"},
      {"likelihoods", "--likelihoods"},
      {"log_likelihoods", "--log-likelihoods"},
      {"memory_budget", "--memory-budget"},
      {"method", "--method"},
      {"new.noise", "the noise of --predict"},
      {"points", "--points"},
      {"relax_source", "--relax-source"},
      {"relax_support", "--relax-support"},
      {"sgd.batch_size", "--batch-size"},
      {"sgd.block", "--block"},
      {"sgd.report_every", "--report-every"},
      {"sgd.step", "--step"},
      {"sgd.step_scale", "--step-scale"},
      {"sigma", "--sigma"},
      {"stop.max_iterations", "--max-iterations"},
      {"stop.max_samples", "--max-samples"},
      {"stop.max_seconds", "--max-seconds"},
      {"stop.tolerance", "--tolerance"},
      {"tail", "--tails"},
      {"theta", "--theta"},
      {"threads", "--threads"},
      {"trials", "--trials"}};
  const auto found = options.find(field);
  return found != options.end() ? Spelling(found->second) : std::nullopt;
}

Spelling spell_points(const Field& field, const LoadedMeasure& loaded) {
  if (!loaded.file) return std::nullopt;
  if (!field.row) return loaded.file->name();
  const std::size_t row = loaded.row_of(*field.row);
  return field.column ? loaded.file->place(row, loaded.columns.at(*field.column))
                      : loaded.file->place(row);
}

Spelling spell_weights(const Field& field, const LoadedMeasure& loaded, const char* option) {
  if (field.row) return text(option, ": ", loaded.weight_place(loaded.row_of(*field.row)));
  if (loaded.weights_file) return text(option, " (", loaded.weights_file->name(), ")");
  if (loaded.file && !loaded.file->pixel_weights().empty())
    return "the pixels of " + loaded.file->name();
  return option;
}

/// The library counts rows from the start of a chunk, and calls the first chunk the source.
std::string spell_stream(const Field& field, const Stream& stream) {
  if (!field.row) return stream.path;
  const std::string row =
      array_place(stream.path, field.item.value_or(0) * stream.chunk_rows + *field.row);
  return field.column ? text(row, ", column ", *field.column + 1) : row;
}

Spelling spell_measure(const Field& field, const Inputs& inputs) {
  const std::string& name = field.name;
  if (inputs.stream && (name == "source.points" || name == "chunks.points"))
    return spell_stream(field, *inputs.stream);
  const auto source = [&]() -> const LoadedMeasure& {
    return field.item ? inputs.own_sources()[*field.item] : inputs.sources[0];
  };
  if (name == "source.points" || name == "sources.points") return spell_points(field, source());
  if (name == "source.weights" || name == "sources.weights")
    return spell_weights(field, source(), "--source-weights");
  if (name == "prior.points" || name == "target.points" || name == "support.points")
    return spell_points(field, inputs.support);
  if (name == "prior.weights" || name == "target.weights" || name == "support.weights")
    return spell_weights(field, inputs.support, "--prior");
  if (name == "new.points") return spell_points(field, inputs.new_points);
  return std::nullopt;
}

Spelling spell_cost(const Field& field, const Inputs& inputs) {
  const InputFile* file = inputs.cost_file.get();
  if (file == nullptr) return std::nullopt;
  if (!field.row)
    return text(file->name(), " column ",
                file->column_label(inputs.cost_columns.at(*field.column)));
  const std::size_t row = inputs.sources[0].row_of(*field.row);
  return field.column ? file->place(row, inputs.cost_columns.at(*field.column)) : file->place(row);
}

/// The field is the noise of these observations.
std::string spell_noise(const Field& field, const LoadedMeasure& observed,
                        const std::string& option) {
  const RowValues& values = observed.row_values;
  if (!values.file) {
    return field.row.value_or(0) > 0
               ? text(option, " row ", *field.row + 1, ", column ", field.column.value_or(0) + 1)
               : text(option, " value ", field.column.value_or(0) + 1);
  }
  const std::size_t row = observed.row_of(field.row.value_or(0));
  return option + ": " +
         (field.column ? values.file->place(row, values.columns.at(*field.column))
                       : values.file->place(row));
}

/// A row, a column or an entry of an input that is not a measure.
Spelling spell_entry(const Field& field, const Inputs& inputs) {
  const std::string& name = field.name;
  if (name == "cost" || name == "cost.values") return spell_cost(field, inputs);
  if (name == "likelihoods" || name == "log_likelihoods") return spell_cost(field, inputs);
  if (option_for(name) == inputs.noise_option)
    return spell_noise(field, inputs.sources[0], inputs.noise_option);
  if (name == "new.noise") return spell_noise(field, inputs.new_points, "--predict");
  if (name == "theta") return text("--theta value ", inputs.own_inputs.begin + *field.row + 1);
  if (name == "class_prior") return text("--class-prior value ", *field.row + 1);
  if (name == "values")
    return inputs.factor_file->place(*field.row, inputs.factor_columns.at(*field.column));
  if (name != "components" || !field.column) return std::nullopt;
  if (!field.row) return "class '" + inputs.classes.at(*field.column) + "'";
  return inputs.components_file->place(*field.row, inputs.components_columns.at(*field.column));
}

Spelling spell(const Field& field, const Inputs& inputs) {
  // A comparison on generated problems reads no files.
  const bool has_files = !inputs.sources.empty();
  if (has_files) {
    if (Spelling place = spell_measure(field, inputs)) return place;
  }
  if (!field.row && !field.column) return option_for(field.name);
  return has_files ? spell_entry(field, inputs) : std::nullopt;
}

}  // namespace

std::string in_users_terms(const Message& message, const Inputs& inputs) {
  // Only the rank that found a fault knows which rows of the files its indices stand for.
  if (message.rank) return message.str();
  std::string whole;
  for (const MessagePart& part : message.parts) {
    const Spelling spelling = part.field ? spell(*part.field, inputs) : std::nullopt;
    whole += spelling.value_or(part.text);
    if (spelling && !part.value.empty()) whole += " " + part.value;
  }
  return whole;
}

WarningListener warning_printer(const Inputs& inputs, Console& console) {
  return {[&](const Message& warning) { console.warn(in_users_terms(warning, inputs)); }};
}

}  // namespace sower::cli
