#include "host/intake/bottlenecks.hpp"

#include "host/core/text.hpp"
#include "host/intake/cost_survey.hpp"
#include "host/marginals/marginal.hpp"
#include "host/problem/stranded_points.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <iomanip>
#include <numeric>

namespace sower {
namespace {

/// A set of rows or of columns.
using PointMask = std::vector<bool>;

double mass_of_set(const PointMask& set, const std::vector<double>& masses) {
  long double total = 0;
  for (std::size_t k = 0; k < set.size(); ++k) total += set[k] ? masses[k] : 0;
  return static_cast<double>(total);
}

PointMask others_with_mass(PointMask set, const std::vector<double>& masses) {
  for (std::size_t k = 0; k < set.size(); ++k) set[k] = !set[k] && masses[k] > 0;
  return set;
}

Index size_of_set(const PointMask& set) { return std::count(set.begin(), set.end(), true); }

/// "cost rows 0 to 4, 7 and 12 more". Only `as_fields` may an interface spell them its own way.
Message list_of_points(const PointMask& set, bool are_rows, bool as_fields) {
  constexpr int kMostRuns = 5;
  Index left = size_of_set(set);
  const auto name = [&](Index k, const std::string& before) {
    const FieldName cost("cost");
    const std::string words = text(before, k);
    return as_fields ? Message((are_rows ? cost.row(k) : cost.column(k)).called(words))
                     : Message(words);
  };
  const std::string noun = text("cost ", are_rows ? "row" : "column", left > 1 ? "s " : " ");
  Message list;
  auto end = set.begin();
  for (int run = 0; run < kMostRuns && left > 0; ++run) {
    const auto first = std::find(end, set.end(), true);
    end = std::find(first, set.end(), false);
    list = Message(list, run > 0 ? ", " : "", name(first - set.begin(), run > 0 ? "" : noun));
    if (end - first > 1) list = Message(list, " to ", name(end - set.begin() - 1, ""));
    left -= end - first;
  }
  return left > 0 ? Message(list, " and ", left, " more") : list;
}

struct MixedStrategies {
  Eigen::VectorXd of_rows;
  Eigen::VectorXd of_columns;
};

/// Of a zero-sum game with payoffs from -1 to 1, in which the rows' player maximises. This is the
/// simplex method on Tucker's tableau. Callers check what it returns, so it may stop early.
MixedStrategies solve_game(const Eigen::MatrixXd& payoffs) {
  constexpr double kLeastPivot = 1e-11;
  constexpr double kLeastGain = 1e-14;
  constexpr Index kPivotsPerStrategy = 20;
  const Index rows = payoffs.rows();
  const Index columns = payoffs.cols();
  Eigen::MatrixXd tableau(rows + 1, columns + 1);
  tableau.topLeftCorner(rows, columns) = payoffs.array() + 2;
  tableau.col(columns).setOnes();
  tableau.row(rows).setConstant(-1);
  tableau(rows, columns) = 0;
  // The variable of each row, and then of each column.
  std::vector<Index> labels(rows + columns);
  std::iota(labels.begin(), labels.end(), 0);
  for (Index step = 0; step < kPivotsPerStrategy * (rows + columns); ++step) {
    Index q = 0;
    if (tableau.row(rows).head(columns).minCoeff(&q) > -kLeastGain) break;
    const Eigen::VectorXd column = tableau.col(q);
    const Eigen::ArrayXd ratios =
        (column.array() > kLeastPivot)
            .select(tableau.col(columns).array() / column.array(), kInfinity);
    Index p = 0;
    if (std::isinf(ratios.head(rows).minCoeff(&p))) break;
    const Eigen::RowVectorXd row = tableau.row(p) / column[p];
    tableau.noalias() -= column * row;
    tableau.row(p) = row;
    tableau.col(q) = -column / column[p];
    tableau(p, q) = 1 / column[p];
    std::swap(labels[p], labels[rows + q]);
  }
  MixedStrategies best{Eigen::VectorXd::Zero(rows), Eigen::VectorXd::Zero(columns)};
  for (Index q = 0; q < columns; ++q) {
    if (labels[rows + q] < rows) best.of_rows[labels[rows + q]] = std::max(0.0, tableau(rows, q));
  }
  for (Index p = 0; p < rows; ++p) {
    if (labels[p] >= rows) best.of_columns[labels[p] - rows] = std::max(0.0, tableau(p, columns));
  }
  return {best.of_rows / best.of_rows.sum(), best.of_columns / best.of_columns.sum()};
}

class BottleneckSearch {
 public:
  BottleneckSearch(const Problem& problem, double limit, double tolerance, Monitor& monitor)
      : problem_(problem),
        tolerance_(tolerance),
        monitor_(monitor),
        allowed_(pairs_below(problem, limit, monitor)),
        mu_(combine({{problem.ranks.share(), problem.source.weights}}).to_host()),
        beta_(problem.support.weights.to_host()) {}

  std::optional<Bottleneck> run() {
    const bool is_relaxed = problem_.relaxes_source();
    if (auto stranded = is_relaxed ? std::nullopt : stranded_row()) return stranded;
    const Marginal& marginal = *problem_.marginal;
    if (!marginal.is_fixed() && marginal.mixing() == nullptr) return std::nullopt;
    allowed_.join(problem_.ranks);
    mu_ = problem_.ranks.concatenate(mu_);
    if (auto stranded = stranded_column(); stranded || is_relaxed) return stranded;
    return marginal.is_fixed() ? of_transport() : of_mixture(*marginal.mixing());
  }

 private:
  [[nodiscard]] std::optional<Bottleneck> stranded_row() const {
    double own = -1;
    for (Index i = allowed_.rows(); i-- > 0;) {
      if (mu_[i] > 0 && std::ranges::max(allowed_.row(i)) == 0) own = static_cast<double>(i);
    }
    const std::vector<double> all = problem_.ranks.concatenate({&own, 1});
    const auto first = std::ranges::find_if(all, [](double id) { return id >= 0; });
    if (first == all.end()) return std::nullopt;
    Bottleneck found{stranded_cause(true, static_cast<Index>(own >= 0 ? own : *first)),
                     kRemedyForStranded};
    if (own < 0) found.cause = found.cause.found_by(static_cast<int>(first - all.begin()));
    return found;
  }

  [[nodiscard]] Message name_rows(const PointMask& rows) const {
    const bool whole = !problem_.ranks.several();
    return Message(list_of_points(rows, true, whole), whole ? "" : " (counted over all the ranks)");
  }

  [[nodiscard]] std::optional<Bottleneck> stranded_column() const {
    const PointMask unreached =
        others_with_mass(allowed_.columns_reached_by(PointMask(mu_.size(), true)), beta_);
    const Index column = std::ranges::find(unreached, true) - unreached.begin();
    if (column == std::ssize(unreached)) return std::nullopt;
    return Bottleneck{
        stranded_cause(false, column),
        Message(kRemedyForStranded,
                problem_.marginal->is_fixed()
                    ? Message()
                    : Message(", or give its class a ", FieldName("class_prior"), " of 0"))};
  }

  [[nodiscard]] std::optional<Bottleneck> of_transport() const {
    PointMask rows = overloaded_rows(allowed_, mu_, beta_, tolerance_, monitor_);
    if (rows.empty()) return std::nullopt;
    PointMask columns = allowed_.columns_reached_by(rows);
    const double excess = mass_of_set(rows, mu_) - mass_of_set(columns, beta_);
    // The other columns are short of as much, and may be fewer to name.
    const bool by_rows =
        2 * (size_of_set(rows) + size_of_set(columns)) <= std::ssize(mu_) + std::ssize(beta_);
    if (!by_rows) {
      rows = others_with_mass(rows, mu_);
      columns = others_with_mass(columns, beta_);
    }
    const Message of_rows(name_rows(rows), ", with ", mass_of_set(rows, mu_),
                          " of the source's mass");
    const Message of_columns(list_of_points(columns, false, true), ", with ",
                             mass_of_set(columns, beta_), " of the support's mass");
    return Bottleneck{
        Message("forbidden pairs leave no feasible plan: ", by_rows ? of_rows : of_columns,
                ", can be paired only with ", by_rows ? of_columns : of_rows, ", which is ",
                std::setprecision(3), excess, " too little"),
        Message("allow more pairs for those ", by_rows ? "rows" : "columns",
                ", or give them no more weight than their partners have, or use estimate, which "
                "leaves the support's weights free")};
  }

  /// By cutting planes. Each set of rows that some proportions overload is a strategy against the
  /// classes, whose payoff is the room that a class leaves it. A game of negative value proves that
  /// all proportions overload one of the sets.
  [[nodiscard]] std::optional<Bottleneck> of_mixture(const Mixing& mixing) const {
    // After so many the question is left to the solve, which does not converge without a plan.
    constexpr Index kMostCuts = 200;
    const std::vector<double> prior = mixing.prior().to_host();
    const Index classes = std::ssize(prior);
    Eigen::VectorXd proportions = Eigen::Map<const Eigen::VectorXd>(prior.data(), classes);
    Eigen::MatrixXd room(classes, 0);
    std::vector<PointMask> cuts;
    while (std::ssize(cuts) < kMostCuts) {
      std::vector<double> nu(beta_.size());
      for (const auto& [j, l, weight] : mixing.entries()) nu[j] += weight * proportions[l];
      const PointMask rows = overloaded_rows(allowed_, mu_, nu, tolerance_, monitor_);
      if (rows.empty() || std::ranges::count(cuts, rows) > 0) break;
      cuts.push_back(rows);
      room.conservativeResize(Eigen::NoChange, room.cols() + 1);
      auto of_cut = room.col(room.cols() - 1);
      of_cut.setConstant(-mass_of_set(rows, mu_));
      const PointMask reached = allowed_.columns_reached_by(rows);
      for (const auto& [j, l, weight] : mixing.entries())
        of_cut[l] += reached[j] && prior[l] > 0 ? weight : 0;

      const MixedStrategies best = solve_game(room);
      if (!best.of_rows.allFinite() || !best.of_columns.allFinite()) break;
      const double most_room = (room * best.of_columns).maxCoeff();
      if (most_room < -tolerance_) return of_overloaded_classes(cuts, best.of_columns, -most_room);
      proportions = best.of_rows;
    }
    return std::nullopt;
  }

  [[nodiscard]] Bottleneck of_overloaded_classes(const std::vector<PointMask>& cuts,
                                                 const Eigen::VectorXd& used, double excess) const {
    constexpr int kMostNamed = 3;
    Message sets;
    int count = 0;
    for (Index k = 0; k < used.size(); ++k) {
      if (used[k] == 0 || ++count > kMostNamed) continue;
      sets = Message(sets, count > 1 ? "; " : "", name_rows(cuts[k]), ", with ",
                     mass_of_set(cuts[k], mu_), " of the source's mass, can be paired only with ",
                     list_of_points(allowed_.columns_reached_by(cuts[k]), false, true));
    }
    return {Message("forbidden pairs leave no feasible plan: ", sets,
                    count > kMostNamed ? "; and so on" : "",
                    ". Whatever the classes' proportions, such columns have at least ",
                    std::setprecision(3), excess, " too little"),
            "allow more pairs for those rows, or give those columns a class of their own"};
  }

  const Problem& problem_;
  double tolerance_;
  Monitor& monitor_;
  AllowedPairs allowed_;
  std::vector<double> mu_;
  std::vector<double> beta_;
};

}  // namespace

std::optional<Bottleneck> find_bottleneck(const Problem& problem, double limit, double tolerance,
                                          Monitor& monitor) {
  return BottleneckSearch(problem, limit, tolerance, monitor).run();
}

}  // namespace sower
