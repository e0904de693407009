#include "host/intake/noise.hpp"

#include "host/core/text.hpp"
#include "host/intake/given_arrays.hpp"

#include <algorithm>

namespace sower {
namespace {

class GaussianCost final : public detail::CostFunctor {
 public:
  GaussianCost(Vec precisions, bool by_coordinate)
      : precisions_(std::move(precisions)), by_coordinate_(by_coordinate) {}

  [[nodiscard]] bool takes_points() const override { return true; }
  [[nodiscard]] bool runs_on_host() const override { return true; }
  [[nodiscard]] bool runs_on_device() const override { return true; }

  void evaluate_on_host(const detail::CostRequest& request) const override {
    const kernels::GaussianCosts costs{request, precisions_.data(), by_coordinate_};
    for (Index c = 0; c < request.column_count; ++c) {
      for (Index r = 0; r < request.row_count; ++r) costs.store(r, c);
    }
  }

  int evaluate_on_device(const detail::CostRequest& request, void* /*stream*/) const override {
    precisions_.backend().for_each(
        request.row_count * request.column_count,
        kernels::GaussianCosts{request, precisions_.data(), by_coordinate_});
    return 0;
  }

 private:
  Vec precisions_;
  bool by_coordinate_;
};

}  // namespace

Noise::Noise(Backend& backend, const Matrix& sigma, Index observations, int dimension,
             const Ranks& ranks)
    : rows_(sigma.rows()), columns_(sigma.columns()) {
  if ((rows_ != 1 && rows_ != observations) || (columns_ != 1 && columns_ != dimension)) {
    refuse(FieldName("sigma"), " is ", rows_, " x ", columns_,
           "; it needs one value, one for each of the ", dimension,
           " coordinates, or one for each of the ", observations, " rows");
  }
  constexpr double kLargest = 1e60;
  const std::string rule =
      text("it must be positive, and between ", 1 / kLargest, " and ", kLargest);
  const DeviceMatrix values(backend, sigma, FieldName("sigma"));
  if (rows_ * columns_ > 1) values.check_range(1 / kLargest, kLargest, rule);
  if (const auto bad = values.first_outside(1 / kLargest, kLargest))
    refuse(FieldName("sigma"), " is ", bad->value, "; ", rule);
  sigmas_ = values.widened().to_host();
  // A shard of one row cannot tell by itself whether its sigma is everyone's.
  const auto firsts = ranks.gather(std::span(sigmas_).first(columns_));
  by_row_ = ranks.any(rows_ > 1) || std::ranges::count(firsts, firsts[0]) < ranks.size();
  if (ranks.any(by_row_ && rows_ != observations))
    refuse(FieldName("sigma"),
           " must be the same on every rank, or have a row for each observation");
}

std::vector<double> Noise::scales() const {
  std::vector<double> scales = columns_ > 1 ? sigmas_ : std::vector<double>();
  for (double& scale : scales) scale = 1 / (std::sqrt(2.0) * scale);
  return scales;
}

CustomCost Noise::functor(Backend& backend) const {
  std::vector<double> precisions = sigmas_;
  for (double& precision : precisions) precision = 1 / (2 * precision * precision);
  return {std::make_shared<GaussianCost>(Vec::from_host(backend, precisions), columns_ > 1)};
}

}  // namespace sower
