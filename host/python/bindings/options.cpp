#include "host/python/bindings/bindings.hpp"

#include <chrono>

namespace sower::python {
namespace {

template <class Value>
void read(const nb::dict& given, const char* key, Value& target) {
  if (!given.contains(key) || given[key].is_none()) return;
  if (!nb::try_cast(given[key], target)) {
    throw InvalidInput(std::string(key) + " is " + nb::repr(given[key]).c_str() +
                       ", which is not a value that it can take");
  }
}

nb::dict dict_of(const Progress& progress) {
  nb::dict fields;
  fields["objective"] = progress.objective;
  fields["error"] = progress.error;
  fields["certified"] = progress.certified;
  fields["gradient_norm"] = progress.gradient_norm;
  fields["iterations"] = progress.iterations;
  fields["samples"] = progress.samples;
  fields["pair_evaluations"] = progress.pair_evaluations;
  fields["seconds"] = progress.seconds;
  fields["tolerance"] = progress.tolerance;
  fields["heartbeat"] = progress.heartbeat;
  return fields;
}

/// Without a listener it takes the GIL only often enough to notice Ctrl-C.
ProgressCallback callback_of(nb::handle listener) {
  using Clock = std::chrono::steady_clock;
  return [listener = listener.is_none() ? nullptr : shared_object(listener),
          last = Clock::now()](const Progress& progress) mutable {
    // Short enough that Ctrl-C feels immediate.
    constexpr std::chrono::milliseconds kSignalCheckInterval{50};
    if (!listener && Clock::now() - last < kSignalCheckInterval) return Verdict::proceed;
    last = Clock::now();
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!listener) return Verdict::proceed;
    const nb::object weights =
        nb::cpp_function([progress] { return to_numpy(progress.weights()); });
    return nb::cast<bool>((*listener)(dict_of(progress), weights)) ? Verdict::cancel
                                                                   : Verdict::proceed;
  };
}

}  // namespace

Method method_of(const std::string& name, const nb::dict& given) {
  std::string step = "log";
  Sgd sgd;
  Sinkhorn sinkhorn;
  read(given, "step", step);
  read(given, "step_scale", sgd.step_scale);
  read(given, "block", sgd.block);
  read(given, "batch_size", sgd.batch_size);
  read(given, "report_every", sgd.report_every);
  read(given, "seed", sgd.seed);
  read(given, "skip_tiles", sinkhorn.skip_tiles);
  sgd.step = step == "log" ? Step::log : step == "inverse" ? Step::inverse : Step::sqrt;
  if (name == "sgd") return sgd;
  if (name == "sinkhorn") return sinkhorn;
  if (name == "multiscale") return Multiscale{sgd.seed};
  return Auto{sgd.seed};
}

Options options_of(const nb::dict& given) {
  std::string method = "auto";
  read(given, "method", method);
  Options options{.method = method_of(method, given)};
  read(given, "tolerance", options.stop.tolerance);
  read(given, "max_seconds", options.stop.max_seconds);
  read(given, "max_iterations", options.stop.max_iterations);
  read(given, "max_samples", options.stop.max_samples);
  read(given, "threads", options.threads);
  read(given, "memory_budget", options.memory_budget);
  read(given, "certify", options.certify);

  std::string word = "auto";
  read(given, "precision", word);
  for (const Precision precision : {Precision::f32, Precision::f64, Precision::tf32}) {
    if (name(precision) == word) options.precision = precision;
  }
  read(given, "device", word = "auto");
  if (word != "auto") options.device = word == "cpu" ? Device::cpu() : Device::cuda();
  read(given, "ordinal", options.device.ordinal);
  std::uintptr_t stream = 0;
  read(given, "stream", stream);
  options.device.stream = reinterpret_cast<void*>(stream);  // NOLINT(performance-no-int-to-ptr)

  Checkpoint checkpoint;
  read(given, "checkpoint", checkpoint.path);
  read(given, "checkpoint_every", checkpoint.every_seconds);
  read(given, "resume", checkpoint.resume);
  if (given.contains("checkpoint")) options.checkpoint = checkpoint;
  if (given.contains("warm_start")) {
    const auto values = [&given](int side) {
      const Matrix column = copy_of(matrix_of(given["warm_start"][side]));
      const auto* first = static_cast<const double*>(column.data());
      return std::vector(first, first + column.rows());
    };
    options.warm_start = {values(0), values(1)};
  }
  options.on_progress = callback_of(given["listener"]);
  if (given.contains("warn")) {
    options.on_warning = [warn = shared_object(given["warn"])](const std::string& warning) {
      const nb::gil_scoped_acquire held;
      (*warn)(warning);
    };
  }
  return options;
}

}  // namespace sower::python
