#include "host/python/bindings/bindings.hpp"

// NOLINTNEXTLINE
NB_MODULE(_core, module) {
  namespace nb = nanobind;
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const sower::InvalidInput& error) {
      PyErr_SetString(PyExc_ValueError, error.what());
    } catch (const sower::OutOfMemory& error) {
      PyErr_SetString(PyExc_MemoryError, error.what());
    }
  });
  module.def("version", sower::version);
  module.def("cuda_device_count", sower::cuda_device_count);
  sower::python::bind_arrays(module);
  sower::python::bind_results(module);
  sower::python::bind_problems(module);
}
