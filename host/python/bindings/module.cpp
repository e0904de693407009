#include "host/python/bindings/bindings.hpp"

// NOLINTNEXTLINE
NB_MODULE(_core, module) {
  sower::python::register_errors();
  module.def("version", sower::version);
  module.def("cuda_device_count", sower::cuda_device_count);
  sower::python::bind_arrays(module);
  sower::python::bind_results(module);
  sower::python::bind_problems(module);
}
