#include "host/core/matrix_owner.hpp"
#include "host/python/bindings/bindings.hpp"

namespace sower::python {
namespace {

Matrix view_of(const nb::ndarray<nb::ro, nb::c_contig>& array) {
  if (array.ndim() != 2) throw InvalidInput("an array must have two axes here");
  const auto rows = static_cast<std::int64_t>(array.shape(0));
  const auto columns = static_cast<std::int64_t>(array.shape(1));
  const int device = array.device_type();
  const bool on_host = device == nb::device::cpu::value || device == nb::device::cuda_host::value;
  if (!on_host && device != nb::device::cuda::value && device != nb::device::cuda_managed::value) {
    throw InvalidInput(
        "an array is on a device other than the CPU or a CUDA GPU; move it to one of them");
  }
  const Memory memory = on_host ? Memory::host : Memory::device;
  if (array.dtype() == nb::dtype<float>())
    return Matrix::view(static_cast<const float*>(array.data()), rows, columns, memory);
  if (array.dtype() != nb::dtype<double>())
    throw InvalidInput("an array must hold floats or doubles here");
  return Matrix::view(static_cast<const double*>(array.data()), rows, columns, memory);
}

std::vector<double> values_of(const Matrix& matrix) {
  if (matrix.memory() != Memory::host) throw InvalidInput("this array must be in host memory");
  const std::int64_t size = matrix.rows() * matrix.columns();
  const auto widened = [size](const auto* values) {
    return std::vector<double>(values, values + size);
  };
  return matrix.holds_floats() ? widened(static_cast<const float*>(matrix.data()))
                               : widened(static_cast<const double*>(matrix.data()));
}

/// Into equal runs of rows.
std::vector<Array> split(const Array& whole, std::int64_t count) {
  const Matrix& matrix = whole.matrix;
  const std::int64_t rows = matrix.rows() / count;
  std::vector<Array> parts;
  parts.reserve(count);
  for (std::int64_t k = 0; k < count; ++k) {
    const auto run_of = [&](const auto* values) {
      return Matrix::view(values + k * rows * matrix.columns(), rows, matrix.columns(),
                          matrix.memory());
    };
    parts.push_back({whole.owner, matrix.holds_floats()
                                      ? run_of(static_cast<const float*>(matrix.data()))
                                      : run_of(static_cast<const double*>(matrix.data()))});
  }
  return parts;
}

}  // namespace

Matrix matrix_of(nb::handle array) {
  return array.is_none() ? Matrix() : nb::cast<const Array&>(array).matrix;
}

Matrix shared_matrix_of(nb::handle array) {
  return detail::MatrixOwner::kept_by(shared_object(array), matrix_of(array));
}

Weights weights_of(nb::handle array) {
  if (array.is_none()) return {};
  const Matrix column = matrix_of(array);
  return column.holds_floats() ? Weights::view(static_cast<const float*>(column.data()),
                                               column.rows(), column.memory())
                               : Weights::view(static_cast<const double*>(column.data()),
                                               column.rows(), column.memory());
}

Matrix copy_of(const Matrix& matrix) { return {values_of(matrix), matrix.columns()}; }

nb::object to_numpy(const Matrix& matrix) {
  return to_numpy(values_of(matrix)).attr("reshape")(matrix.rows(), matrix.columns());
}

std::shared_ptr<nb::object> shared_object(nb::handle object) {
  return {new nb::object(nb::borrow(object)), [](nb::object* owned) {
            const nb::gil_scoped_acquire held;
            delete owned;
          }};
}

void bind_arrays(nb::module_& module) {
  nb::class_<Array>(module, "Array")
      .def(
          "__init__",
          [](Array* self, const nb::ndarray<nb::ro, nb::c_contig>& array) {
            new (self) Array{array, view_of(array)};
          },
          nb::arg("array").noconvert())
      .def("split", split)
      .def_prop_ro("address", [](const Array& self) {
        return reinterpret_cast<std::uintptr_t>(self.matrix.data());
      });
}

}  // namespace sower::python
