#include "host/core/message.hpp"
#include "host/python/bindings/bindings.hpp"

#include <map>

namespace sower::python {
namespace {

/// The Python argument that fills a field of the C++ API.
std::string argument_for(const std::string& field) {
  static const std::map<std::string_view, const char*> arguments{
      {"checkpoint.every_seconds", "checkpoint_every"},
      {"checkpoint.path", "checkpoint"},
      {"chunks", "source"},
      {"chunks.points", "source"},
      {"chunks.weights", "source"},
      {"cost.values", "cost_matrix"},
      {"dimensions", "dimension"},
      {"drawn", "source"},
      {"drawn.points", "source"},
      {"new", "points"},
      {"new.points", "points"},
      {"prior", "support"},
      {"prior.points", "support"},
      {"prior.weights", "prior"},
      {"samples", "count"},
      {"source.count", "source"},
      {"source.points", "source"},
      {"source.weights", "source_weights"},
      {"sources.points", "sources"},
      {"sources.weights", "source_weights"},
      {"support.points", "support"},
      {"support.weights", "prior"},
      {"tail", "threshold"},
      {"target", "support"},
      {"target.points", "support"},
      {"target.weights", "prior"},
      {"threshold", "mass"},
      {"top", "count"},
      {"warm_start.a", "warm_start"},
      {"warm_start.b", "warm_start"}};
  const auto found = arguments.find(field);
  // The members of `stop` and `sgd` are keywords of their own.
  return found != arguments.end() ? found->second : field.substr(field.find('.') + 1);
}

/// As it would follow the argument in square brackets.
nb::tuple index_of(const Field& field) {
  nb::list index;
  if (field.item) index.append(*field.item);
  if (field.row) index.append(*field.row);
  if (field.column && !field.row) index.append(nb::slice(nb::none(), nb::none(), nb::none()));
  if (field.column) index.append(*field.column);
  return nb::tuple(index);
}

/// The library knows a class only by its position among the labels.
std::string with_label(Message message, nb::handle classes) {
  for (MessagePart& part : message.parts) {
    if (part.field && part.field->name == "components" && part.field->column)
      part.text = std::string("class '") + nb::str(classes[*part.field->column]).c_str() + "'";
  }
  return message.str();
}

}  // namespace

void set_value_error(const InvalidInput& error, const nb::dict& problem) {
  const std::optional<Field> field = error.field();
  const bool of_labels = field && field->name == "components" && problem.contains("labels");
  const bool of_matrix = field && field->name == "cost" && problem.contains("cost") &&
                         nb::isinstance<Array>(problem["cost"]);
  const std::string words =
      of_labels ? with_label(message_of(error), problem["classes"]) : error.what();
  // A path in the message need not be UTF-8.
  const nb::object decoded = nb::bytes(words.c_str()).attr("decode")("utf-8", "replace");
  const nb::object raised = nb::handle(PyExc_ValueError)(decoded);
  if (field) {
    // The text of new observations' noise starts with its keyword.
    const std::string keyword = words.substr(0, words.find_first_of(" ("));
    raised.attr("argument") = of_labels                    ? "labels"
                              : field->name == "new.noise" ? keyword
                              : of_matrix                  ? "cost_matrix"
                                                           : argument_for(field->name);
    raised.attr("index") = of_labels ? nb::tuple() : index_of(*field);
  }
  PyErr_SetObject(PyExc_ValueError, raised.ptr());
}

void register_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const InvalidInput& error) {
      set_value_error(error, nb::dict());
    } catch (const OutOfMemory& error) {
      PyErr_SetString(PyExc_MemoryError, error.what());
    }
  });
}

}  // namespace sower::python
