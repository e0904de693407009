#include "host/solvers/sgd/tail_average.hpp"

namespace sower {
namespace {

/// A point that stands for no samples may be empty.
DualPoint blend(const DualPoint& x, Index x_samples, const DualPoint& y, Index y_samples) {
  const DualPoint& first = x_samples > 0 ? x : y;
  const DualPoint& second = y_samples > 0 ? y : x;
  const double share = static_cast<double>(y_samples) / static_cast<double>(x_samples + y_samples);
  return {combine({{1 - share, first.a}, {share, second.a}}),
          combine({{1 - share, first.psi}, {share, second.psi}})};
}

}  // namespace

void TailAverage::add(const DualPoint& point, Index samples) {
  current_ = {blend(current_.mean, current_.samples, point, samples), current_.samples + samples};
}

void TailAverage::begin_stage(double forgetting_factor) {
  earlier_.samples = static_cast<Index>(forgetting_factor * static_cast<double>(earlier_.samples));
  if (earlier_.samples > 0) add(earlier_.mean, earlier_.samples);
  earlier_ = std::exchange(current_, {});
}

DualPoint TailAverage::mean() const {
  return blend(earlier_.mean, earlier_.samples, current_.mean, current_.samples);
}

void TailAverage::persist(Archive& archive) {
  archive.point("sgd.earlier_mean", earlier_.mean);
  archive.number("sgd.earlier_samples", earlier_.samples);
  archive.point("sgd.current_mean", current_.mean);
  archive.number("sgd.current_samples", current_.samples);
  for (Stage* stage : {&earlier_, &current_}) {
    if (stage->mean.a.empty() || stage->mean.psi.empty()) *stage = {};
  }
}

}  // namespace sower
