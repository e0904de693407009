#pragma once

// sower._core: a thin binding of the C++ API, which the Python package wraps.

#include <sower/sower.hpp>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

namespace sower::python {

namespace nb = nanobind;

/// A view of a Python array, which it keeps alive.
struct Array {
  nb::ndarray<nb::ro, nb::c_contig> owner;
  Matrix matrix;
};

/// `array` is an Array or None.
Matrix matrix_of(nb::handle array);
/// For an Array that nobody will write, which a result may then keep in the place of a copy.
Matrix shared_matrix_of(nb::handle array);
Weights weights_of(nb::handle array);
/// A matrix in host memory with values of its own.
Matrix copy_of(const Matrix& matrix);

nb::object to_numpy(const Matrix& matrix);

template <class T>
nb::object to_numpy(std::vector<T> values) {
  auto* held = new std::vector<T>(std::move(values));
  const nb::capsule owner(held,
                          [](void* owned) noexcept { delete static_cast<std::vector<T>*>(owned); });
  return nb::ndarray<nb::numpy, T>(held->data(), {held->size()}, owner).cast();
}

/// A Python object that C++ may copy and drop without the GIL.
std::shared_ptr<nb::object> shared_object(nb::handle object);

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release without_gil_method;
  return work();
}

/// From the one field that is named for a kind of noise's array, if any.
std::optional<Noise> noise_of(const nb::dict& fields);
Method method_of(const std::string& name, const nb::dict& given);
Options options_of(const nb::dict& given);

/// The runs, their curves and the printed table.
nb::dict to_dict(const Comparison& comparison);

/// Sets Python's current error. `problem` has the call's fields, which say which argument was used
/// where several fill one field.
void set_value_error(const InvalidInput& error, const nb::dict& problem);
/// Makes InvalidInput a ValueError, and OutOfMemory a MemoryError.
void register_errors();
void bind_arrays(nb::module_& module);
void bind_results(nb::module_& module);
void bind_problems(nb::module_& module);

}  // namespace sower::python
