#pragma once

// sgd's probes of a pair of potentials. Some points of each side meet two independent batches of
// partners that take no step, or the whole other side where that is no dearer.

#include "host/accuracy/probes.hpp"
#include "host/solvers/sgd/stepper.hpp"

namespace sower {

/// What a probe starts with. It grows from there if it is too noisy.
struct ProbeSize {
  /// Of each side. These usually give the gradient norm to a few percent.
  static constexpr Index kUsualPicks = 512;

  Index picks = kUsualPicks;
  Index fewest_partners = 0;
};

/// A repeat costs a GPU a wait and many launches. So a probe there starts with the picks that the
/// last one needed and with more partners, as far as their pairs take no longer than launches do.
ProbeSize first_probe_size(const Problem& problem, Index pairs_seen, Index picks_needed);

struct MeasurementContext {
  const Problem& problem;
  const Passes& passes;
  Stepper& stepper;
  RandomSource& random;
  /// Those that went into the potentials. They say how many partners tell a residual from noise.
  Index pairs_seen = 0;
  /// What a repeat with more picks may take.
  Index spare_pairs = 0;
  ProbeSize first{};
};

/// Whom each probed point meets.
enum class Partners : std::uint8_t { sampled, all };

/// How a potential has moved since an earlier one, summed on the device.
class Moves {
 public:
  Moves(const Vec& masses, const Vec& potential, const Vec& earlier, double epsilon);

  [[nodiscard]] const Deferred<kernels::MoveSums>& sums() const { return sums_; }
  /// Each point's expected share in the squared norm of the gradient. The vectors must still live.
  [[nodiscard]] Vec expected_gradient() const;

 private:
  const Vec& masses_;
  kernels::MovesView view_;
  Deferred<double> mean_;
  Deferred<kernels::MoveSums> sums_;
};

class SampledProbe {
 public:
  /// Queues the work. The points that have moved most since `earlier`, which may be empty, are
  /// picked most often. It waits only to draw from clouds with groups.
  SampledProbe(const MeasurementContext& context, const DualPoint& point, const DualPoint& earlier,
               Partners partners);

  /// With the gradient norm of the periodic reduction. It takes one wait, and one more for each
  /// time that too much noise makes it repeat the work.
  Probe read();
  /// Whether each point met the whole other side.
  [[nodiscard]] bool is_exact() const;
  /// After read(): the picks that would just have been enough.
  [[nodiscard]] Index picks_needed() const;

 private:
  void queue();
  /// Returns false if the measurement will do as it is.
  bool enlarge(const kernels::GradientSums& sums);

  const MeasurementContext& context_;
  const DualPoint& point_;
  Target target_;
  ProbeEmphasis emphasis_;
  Index picks_;
  Index partners_;
  std::optional<QueuedProbe> probe_;
  Deferred<kernels::GradientSums> gradient_;
};

/// Keeps the results that are queued from here on where one wait fetches them with a probe's.
void reserve_results(const MeasurementContext& context);

/// The pairs that a SampledProbe needs, unless it is repeated.
Index pairs_to_probe(const Problem& problem, Index pairs_seen);

}  // namespace sower
