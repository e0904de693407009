#include "tests/conformance/scene.hpp"
#include "tests/support/dense.hpp"

namespace sower::tests {
namespace {

/// One pass, with its true scores to judge each search by.
class SearchedScene {
 public:
  SearchedScene(Backend& backend, const Scene& scene, kernels::Arithmetic arithmetic,
                double skip_below)
      : backend_(backend),
        intake_(take_in(backend, scene)),
        rows_(intake_.problem.source.count),
        columns_(intake_.problem.support.count),
        softmin_(backend, rows_),
        kept_(backend, 1),
        rounding_(scene.epsilon * (arithmetic == kernels::Arithmetic::f64 ? 1e-10 : 1e-3)) {
    const Problem& problem = intake_.problem;
    Random random(5);
    std::vector<double> given(columns_);
    for (Index j = 0; j < columns_; ++j)
      given[j] = j % 13 == 5 ? -kInfinity : scene.epsilon * random.normal();
    potential_ = Vec::from_host(backend, given);
    pass_ = {problem.cost,
             problem.source.side(),
             problem.support.side(),
             {potential_.data()},
             scene.epsilon,
             arithmetic,
             true,
             skip_below,
             kept_.data(),
             softmin_.data()};
    const std::vector<double> costs =
        tabulate_costs(backend, pass_.cost, pass_.rows, pass_.columns).to_host();
    scores_.assign(rows_, given);
    for (Index entry = 0; entry < rows_ * columns_; ++entry)
      scores_[entry / columns_][entry % columns_] -= costs[entry];
  }

  void expect_rank_bounds(Index rank) {
    Vec bounds(backend_, rows_);
    backend_.search_rows(pass_, kernels::RankBounds{rank, bounds.data()});
    const std::vector<double> found = bounds.to_host();
    const std::vector<double> softmin = softmin_.to_host();
    Index reaching = 0;
    for (Index i = 0; i < rows_; ++i) {
      const Index count = std::ranges::count_if(
          scores_[i], [&](double score) { return score >= found[i] - rounding_; });
      ASSERT_GE(count, std::min(rank, columns_));
      ASSERT_NEAR(mass_before(i, columns_, softmin[i]), 1, rounding_ / pass_.epsilon);
      reaching += count;
    }
    EXPECT_LE(reaching, 3 * rank * rows_);
  }

  void expect_screen(Index capacity) {
    std::vector<double> bars(rows_);
    for (Index i = 0; i < rows_; ++i)
      bars[i] = i % 7 == 3 ? kInfinity : std::ranges::max(scores_[i]) - 2 * pass_.epsilon;
    const Vec on_device = Vec::from_host(backend_, bars);
    Buffer<Id> rows(backend_, capacity);
    Buffer<Id> columns(backend_, capacity);
    auto total = Buffer<unsigned long long>::from_host(backend_, std::vector{0ULL});
    backend_.search_rows(pass_, kernels::Screen{on_device.data(), capacity, rows.data(),
                                                columns.data(), total.data()});
    const auto found = static_cast<Index>(total.read(0));
    const auto count_above = [&](double margin) {
      Index count = 0;
      for (Index i = 0; i < rows_; ++i)
        count += std::ranges::count_if(scores_[i], [&](double s) { return s > bars[i] + margin; });
      return count;
    };
    EXPECT_GE(found, count_above(rounding_));
    EXPECT_LE(found, count_above(-rounding_));
    const std::vector<Id> listed_rows = slice(rows, 0, std::min(found, capacity)).to_host();
    const std::vector<Id> listed_columns = slice(columns, 0, std::min(found, capacity)).to_host();
    Table unlisted = scores_;
    for (std::size_t e = 0; e < listed_rows.size(); ++e) {
      double& score = unlisted.at(listed_rows[e]).at(listed_columns[e]);
      ASSERT_GT(score, bars[listed_rows[e]] - rounding_);
      score = -kInfinity;
    }
  }

  void expect_draws() {
    Random random(6);
    std::vector<std::uint64_t> ends;
    std::vector<double> levels;
    std::vector<Index> rows;
    for (Index i = 0; i < rows_; ++i) {
      rows.insert(rows.end(), (i + 2) % 3, i);
      while (levels.size() < rows.size()) levels.push_back(random.uniform());
      ends.push_back(rows.size());
    }
    levels[0] = 0;
    levels[1] = 1 - DBL_EPSILON / 2;
    const auto row_ends = Buffer<std::uint64_t>::from_host(backend_, ends);
    const Vec row_levels = Vec::from_host(backend_, levels);
    Buffer<Id> drawn(backend_, row_levels.size());
    backend_.search_rows(pass_, kernels::ColumnDraws{drawn.size(), row_ends.data(),
                                                     row_levels.data(), drawn.data()});
    const std::vector<Id> columns = drawn.to_host();
    const std::vector<double> softmin = softmin_.to_host();
    const double slack = rounding_ / pass_.epsilon;
    for (std::size_t draw = 0; draw < rows.size(); ++draw) {
      const Index i = rows[draw];
      ASSERT_GT(scores_[i].at(columns[draw]), -kInfinity);
      ASSERT_LE(mass_before(i, columns[draw], softmin[i]), levels[draw] + slack);
      ASSERT_GE(mass_before(i, columns[draw] + 1, softmin[i]), levels[draw] - slack);
    }
  }

 private:
  [[nodiscard]] double mass_before(Index i, Index end, double softmin) const {
    double mass = 0;
    for (Index j = 0; j < end; ++j) mass += std::exp((softmin + scores_[i][j]) / pass_.epsilon);
    return mass;
  }

  Backend& backend_;
  Intake intake_;
  Index rows_;
  Index columns_;
  Vec potential_;
  Vec softmin_;
  Buffer<unsigned long long> kept_;
  double rounding_;
  kernels::PairPass pass_;
  Table scores_;
};

class RowSearches : public Conformance {
 protected:
  static void expect_each_search(const Scene& scene, double skip_below = 0) {
    SCOPED_TRACE(scene.name);
    const auto backend = make_backend();
    for (const auto arithmetic : {kernels::Arithmetic::f32, kernels::Arithmetic::f64}) {
      SearchedScene searched(*backend, scene, arithmetic, skip_below);
      searched.expect_rank_bounds(3);
      searched.expect_screen(arithmetic == kernels::Arithmetic::f32 ? 20000 : 5);
      searched.expect_draws();
    }
  }
};
SOWER_RUN_ON(RowSearches, every_backend());

TEST_P(RowSearches, UnderEveryCostButAFunctor) {
  for (const Scene& scene : scenes(35, 141)) {
    if (!std::holds_alternative<CustomCost>(scene.cost)) expect_each_search(scene);
  }
}

TEST_P(RowSearches, AtAwkwardSizes) {
  expect_each_search(metric_scene(Metric::sqeuclidean, 2, 1, 1));
  expect_each_search(metric_scene(Metric::sqeuclidean, 2, 515, 3));
  expect_each_search(metric_scene(Metric::sqeuclidean, 5, 130, 9));
}

TEST_P(RowSearches, WhileSkipping) {
  Scene scene = metric_scene(Metric::sqeuclidean, 1, 2, 400);
  scene.source = {Table{{0.2}, {0.21}}};
  scene.epsilon = 0.002;
  expect_each_search(scene, 40);
}

}  // namespace
}  // namespace sower::tests
