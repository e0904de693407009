// Each member is an ordinary solve, with its own intake, certificate and status. What a batch adds
// is a head start for the small ones, from one launch, after which a single sweep proves them.

#include "host/api/batch.hpp"

#include "host/api/choices.hpp"
#include "host/api/solution_state.hpp"
#include "host/solvers/iteration.hpp"
#include "kernels/cpu/thread_pool.hpp"
#include "kernels/devices.hpp"

#include <algorithm>

namespace sower {
namespace {

/// Of a member whose kernel is stored: 2 MiB, which a second-level cache can hold.
constexpr double kMostPairsOfMember = 1 << 18;
/// Of one launch. The host looks for a cancellation between two.
constexpr Index kPairsInCpuWave = Index{1} << 21;
constexpr Index kPairsInGpuWave = Index{1} << 26;
/// A head start takes at most this many steps. A limit below it is left to sweeps, so that it means
/// what it does in a single solve.
constexpr Index kMostHeadStartSteps = 200;
constexpr Index kFewestHeadStartSteps = 64;
/// Of the tolerance. The proof of the objective, which a tolerance drops, needs more.
constexpr double kAimOfHeadStart = 0.1;
constexpr double kAimForObjective = 1e-3;
constexpr double kFinestHeadStart = 1e-28;

/// Its first part names the member, and nothing else.
Message of_member(Message message, Index member) {
  bool names_field = false;
  for (MessagePart& part : message.parts) {
    if (part.field) part.field->item = member;
    names_field |= part.field.has_value();
  }
  const std::string words = "problem " + std::to_string(member) + " of the batch: ";
  return names_field ? Message(words, message)
                     : Message(FieldName("problems").item(member).called(words), message);
}

void check_batch_options(const Options& options) {
  if (options.checkpoint)
    refuse(FieldName("checkpoint.path", "a checkpoint"),
           " holds one problem, and this is a batch; leave it out");
  if (options.warm_start)
    refuse(FieldName("warm_start"), " is for one problem, and this is a batch; leave it out");
  if (Ranks(options.communicator).several())
    refuse("a batch runs on one device; give each rank a batch of its own, and no communicator");
  check_ranges({}, options);
}

bool is_small(const Given& given) {
  const auto* matrix = std::get_if<CostMatrix>(&given.cost);
  const Index rows = (matrix != nullptr ? matrix->values : given.sources[0].points).rows();
  // However few its columns, a row takes room for this many.
  return std::max(pairs_of(given), static_cast<double>(rows * kernels::SmallBatch::kPadding)) <=
         kMostPairsOfMember;
}

bool takes_head_start(const Request& request, const Options& options) {
  return is_small(request.given) && request.eta != 0 && !request.free_support &&
         !std::holds_alternative<CustomCost>(request.given.cost) &&
         (std::holds_alternative<Auto>(options.method) ||
          std::holds_alternative<Sinkhorn>(options.method)) &&
         options.stop.max_iterations.value_or(kNoLimit) > kFewestHeadStartSteps;
}

/// A copy of a matrix on the device. One that is not the device's is left for intake to refuse.
Matrix on_host(const Matrix& matrix, Backend& device) {
  if (matrix.memory() == Memory::host || !device.owns_device_pointer(matrix.data()) ||
      matrix.columns() == 0)
    return matrix;
  return {DeviceMatrix(device, matrix, FieldName("problems")).widened().to_host(),
          matrix.columns()};
}

void bring_to_host(Given& given, Backend& device) {
  for (Measure* measure : {given.sources.data(), &given.support}) {
    measure->points = on_host(measure->points, device);
    if (measure->weights.values().memory() == Memory::host) continue;
    const Matrix weights = on_host(measure->weights.values(), device);
    const auto* first = static_cast<const double*>(weights.data());
    if (weights.memory() == Memory::host)
      measure->weights = std::vector(first, first + weights.rows());
  }
  if (auto* matrix = std::get_if<CostMatrix>(&given.cost))
    matrix->values = on_host(matrix->values, device);
}

class Batch {
 public:
  Batch(std::vector<Request> requests, const Options& options, std::shared_ptr<Backend> device)
      : requests_(std::move(requests)),
        options_(options),
        own_(options),
        device_(std::move(device)),
        pool_(options.threads),
        prepared_(requests_.size()),
        solved_(requests_.size()) {
    own_.on_warning = nullptr;
    if (options.on_progress)
      own_.on_progress = [this](const Progress& seen) { return listen(seen); };
  }

  std::vector<Solution> solve() {
    if (!device_) {
      device_ = open_device(requests_, options_, {}, [this](const Message& warning) {
        pass_warning(options_.on_warning, warning);
      });
    }
    sort_members();
    for_members(small_, true, [this](Index k) { prepare(k, kernels::make_cpu_backend(1)); });
    for_members(others_, shares_others_, [this](Index k) { prepare(k, backend_of_other(k)); });
    for (std::span<const Index> left = small_; !left.empty();)
      left = left.subspan(solve_wave(left));
    device_->release_resources();
    for_members(others_, shares_others_, [this](Index k) { finish(k, {}); });
    return conclude();
  }

 private:
  [[nodiscard]] bool on_gpu() const { return device_->capabilities().gpu; }

  void sort_members() {
    for (Index k = 0; k < std::ssize(requests_); ++k) {
      const bool is_joined = takes_head_start(requests_[k], options_);
      (is_joined ? small_ : others_).push_back(k);
      if (is_joined && on_gpu()) bring_to_host(requests_[k].given, *device_);
    }
    // With fewer, the last would leave the other cores idle for long.
    constexpr Index kMembersPerCore = 4;
    shares_others_ = !on_gpu() && std::ssize(others_) >= kMembersPerCore * pool_.threads();
    if (shares_others_) own_.memory_budget /= pool_.threads();
    own_.device =
        on_gpu() ? Device::cuda(options_.device.ordinal, options_.device.stream) : Device::cpu();
  }

  /// Each result has its own, since results may be used from several threads.
  [[nodiscard]] std::shared_ptr<Backend> backend_of_other(Index k) const {
    if (on_gpu()) return open_device(requests_[k], own_, {});
    return kernels::make_cpu_backend(shares_others_ ? 1 : options_.threads);
  }

  /// If several members are bad, the error is that of the first, whichever thread met it.
  template <class Work>
  void for_members(std::span<const Index> members, bool shared, const Work& work) {
    std::vector<std::optional<Message>> faults(members.size());
    const auto attempt = [&](Index position) {
      try {
        work(members[position]);
      } catch (const InvalidInput& error) {
        faults[position] = of_member(message_of(error), members[position]);
      } catch (...) {
        cancelled_ = true;
        throw;
      }
    };
    if (shared) {
      pool_.run(std::ssize(members), attempt);
    } else {
      for (Index position = 0; position < std::ssize(members); ++position) attempt(position);
    }
    for (const std::optional<Message>& fault : faults) {
      if (fault) refuse(*fault);
    }
  }

  void prepare(Index k, std::shared_ptr<Backend> backend) {
    check_ranges(requests_[k], own_);
    solved_[k] = std::make_shared<detail::SolutionState>();
    solved_[k]->backend = std::move(backend);
    if (!requests_[k].free_support)
      prepared_[k].emplace(solved_[k], requests_[k], own_, start_time_);
  }

  void finish(Index k, const HeadStart& start) {
    std::optional<PreparedSolve>& prepared = prepared_[k];
    if (prepared) {
      prepared->finish(start)->backend->release_resources();
    } else {
      constexpr double kNoTime = 1e-9;  // a limit must be positive
      Options rest = own_;
      if (auto& left = rest.stop.max_seconds) left = std::max(*left - seconds(), kNoTime);
      solved_[k] = solve_to_state(requests_[k], rest, solved_[k]->backend);
    }
    ++finished_;
  }

  /// Returns how many of the members it took.
  std::size_t solve_wave(std::span<const Index> members) {
    std::vector<SmallTask> tasks;
    const Index most_steps =
        std::min(kMostHeadStartSteps, options_.stop.max_iterations.value_or(kNoLimit) / 2);
    for (Index pairs = 0;
         tasks.size() < members.size() &&
         pairs < (on_gpu() ? kPairsInGpuWave : kPairsInCpuWave * pool_.threads());) {
      const PreparedSolve& member = prepared_[members[tasks.size()]].value();
      const SolverSettings& settings = member.settings();
      const double aim = std::isinf(settings.objective.floor) ? kAimOfHeadStart : kAimForObjective;
      tasks.push_back(
          {&member.problem(), std::max(aim * settings.tolerance, kFinestHeadStart), most_steps});
      pairs += member.problem().pairs();
    }
    const bool is_over = cancelled_ || seconds() >= options_.stop.max_seconds.value_or(kInfinity);
    const std::vector<HeadStart> starts =
        is_over ? std::vector<HeadStart>(tasks.size()) : find_head_starts(*device_, tasks);
    const std::span<const Index> wave = members.first(tasks.size());
    for_members(wave, true, [&](Index k) {
      finish(k, starts[std::ranges::lower_bound(wave, k) - wave.begin()]);
      solved_[k]->summary.device = device_->name();
    });
    return wave.size();
  }

  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Monitor::Clock::now() - start_time_).count();
  }

  /// The caller hears heartbeats, on its own thread, that count the members finished.
  Verdict tell_caller(double tolerance) {
    return options_.on_progress({.error = kInfinity,
                                 .gradient_norm = kInfinity,
                                 .iterations = finished_,
                                 .seconds = seconds(),
                                 .tolerance = tolerance,
                                 .heartbeat = true});
  }

  Verdict listen(const Progress& seen) {
    constexpr double kSecondsBetweenNews = 0.05;
    if (std::this_thread::get_id() == caller_ && !cancelled_ && seconds() >= next_news_) {
      next_news_ = seconds() + kSecondsBetweenNews;
      if (tell_caller(seen.tolerance) == Verdict::cancel) cancelled_ = true;
    }
    return cancelled_ ? Verdict::cancel : Verdict::proceed;
  }

  /// Thousands of members often have the same thing to say, so the caller hears only the first.
  std::vector<Solution> conclude() {
    const auto has_warnings = [](const SolvedState& state) {
      return !state->summary.warnings.empty();
    };
    if (const auto first = std::ranges::find_if(solved_, has_warnings); first != solved_.end()) {
      const Index others = std::ranges::count_if(solved_, has_warnings) - 1;
      for (const std::string& warning : (*first)->summary.warnings) {
        pass_warning(options_.on_warning,
                     of_member(others > 0 ? Message(warning, " (", others, " more have warnings)")
                                          : Message(warning),
                               first - solved_.begin()));
      }
    }
    if (options_.on_progress && !cancelled_) tell_caller(solved_.back()->summary.tolerance);
    const double taken = seconds();
    for (const SolvedState& state : solved_) state->summary.seconds = taken;
    return {solved_.begin(), solved_.end()};
  }

  Monitor::Clock::time_point start_time_ = Monitor::Clock::now();
  std::thread::id caller_ = std::this_thread::get_id();
  std::vector<Request> requests_;
  const Options& options_;
  /// What each member is solved with.
  Options own_;
  std::shared_ptr<Backend> device_;
  kernels::cpu::ThreadPool pool_;
  /// The members that take a head start, and the rest; both ascending.
  std::vector<Index> small_;
  std::vector<Index> others_;
  /// Whether each of the rest has a core, or they have the whole device in turn.
  bool shares_others_ = false;
  std::vector<std::optional<PreparedSolve>> prepared_;
  std::vector<SolvedState> solved_;
  std::atomic<Index> finished_{0};
  std::atomic<bool> cancelled_{false};
  double next_news_ = 0;
};

}  // namespace

std::vector<Solution> solve_batch(std::vector<Request> requests, const Options& options,
                                  std::shared_ptr<Backend> device) {
  check_batch_options(options);
  if (requests.empty()) return {};
  return Batch(std::move(requests), options, std::move(device)).solve();
}

}  // namespace sower
