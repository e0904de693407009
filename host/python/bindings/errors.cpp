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

void raise_value_error(const InvalidInput& error) {
  // A path in the message need not be UTF-8.
  const nb::object words = nb::bytes(error.what()).attr("decode")("utf-8", "replace");
  const nb::object raised = nb::handle(PyExc_ValueError)(words);
  if (const std::optional<Field> field = error.field()) {
    raised.attr("argument") = argument_for(field->name);
    raised.attr("index") = index_of(*field);
  }
  PyErr_SetObject(PyExc_ValueError, raised.ptr());
}

}  // namespace

void register_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const InvalidInput& error) {
      raise_value_error(error);
    } catch (const OutOfMemory& error) {
      PyErr_SetString(PyExc_MemoryError, error.what());
    }
  });
}

}  // namespace sower::python
