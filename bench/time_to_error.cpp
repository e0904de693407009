// Each method's time to a true error, along three cuts through sizes, dimensions and eta / epsilon.

#include "bench/ceiling.hpp"
#include "bench/timed_solves.hpp"
#include "host/compare/product_problems.hpp"
#include "host/compare/race.hpp"
#include "host/core/text.hpp"
#include "host/io/files.hpp"
#include "host/io/image.hpp"

#include <cstdlib>
#include <set>

namespace sower::bench {
namespace {

using problems::KnownProblem;

constexpr double kMostBytes = 4e9;

struct Case {
  int log_points;
  int dimension;
  double eta_over_epsilon;

  auto operator<=>(const Case&) const = default;
};

/// The largest problem gets longer, or no method would finish a cell.
double most_seconds(const Run& run, std::int64_t points) {
  const double usual = quick() ? 0.02 : run.on_gpu() ? 0.5 : 10;
  return points > 1 << 20 ? 6 * usual : usual;
}

/// A capped cell has the cap that it met in the place of a time.
void race(const Run& run, const KnownProblem& known) {
  const Matrix& points = known.problem.source.points;
  const double cap = most_seconds(run, points.rows());
  const double ceiling = ceiling_of(run, static_cast<int>(points.columns()));
  for (const Method& method : CompareOptions().methods) {
    AccuracySearch search(run, known, method, cap);
    for (const int digits : {2, 4, 6}) {
      const std::string cell = text(name_of(method), "/1e-", digits, "/");
      const std::optional<Timed> timed = search.reach(std::pow(10, -digits));
      if (!timed) {
        run.counters[cell + "over_seconds"] = cap;
      } else if (const auto bytes = static_cast<double>(timed->peak_bytes); bytes > kMostBytes) {
        run.counters[cell + "over_megabytes"] = kMostBytes / 1e6;
      } else {
        run.counters[cell + "seconds"] = timed->seconds;
        run.counters[cell + "megabytes"] = bytes / 1e6;
        run.counters[cell + "share_of_ceiling"] =
            static_cast<double>(timed->summary.pair_evaluations) / timed->seconds / ceiling;
      }
    }
  }
}

Measure colours_of(const std::string& name) {
  const char* folder = std::getenv("SOWER_PHOTOGRAPHS");
  const std::string path = text(folder != nullptr ? folder : SOWER_PHOTOGRAPHS, "/", name);
  const io::Image image = io::read_png(io::read_file(path), path);
  std::vector<double> colours;
  for (std::size_t pixel = 0; pixel < image.pixels(); pixel += quick() ? 200 : 1) {
    for (std::size_t channel = 0; channel < 3; ++channel)
      colours.push_back(image.level(pixel, channel));
  }
  return {{std::move(colours), 3}};
}

void photographs(const Run& run) {
  const EstimateProblem problem{.source = colours_of("chelsea.png"),
                                .prior = colours_of("coffee.png"),
                                .epsilon = 0.01,
                                .eta = 0.02};
  race(run, problems::with_answer("the photographs", problem, {1e-10}));
}

std::set<Case> cases() {
  std::set<Case> chosen;
  for (const int log_points : {10, 12, 14, 16, 18, 20, 23})
    chosen.insert({log_size(log_points), 3, 2});
  for (const int dimension : {2, 8, 64, 512}) chosen.insert({log_size(16), dimension, 2});
  for (const double ratio : {1.1, 10.0, 100.0}) chosen.insert({log_size(16), 3, ratio});
  return chosen;
}

}  // namespace

void add_time_to_error() {
  for (const Case one : cases()) {
    add(text("time_to_error/2^", one.log_points, "/d", one.dimension, "/ratio",
             one.eta_over_epsilon),
        Where::both, [one](const Run& run) {
          const double epsilon = problems::usual_epsilon(one.dimension);
          race(run, problems::product_problem(one.log_points, one.dimension, epsilon,
                                              one.eta_over_epsilon * epsilon));
        });
  }
  add("time_to_error/photographs", Where::both, photographs);
}

}  // namespace sower::bench
