#pragma once

#include "host/softmin/operator.hpp"

namespace sower {

/// Every pair, by the back end's tiled kernel, in pieces between which the solve can be stopped.
class DenseOperator : public SoftminOperator {
 public:
  using SoftminOperator::SoftminOperator;

  [[nodiscard]] double seconds(const Pairs& pairs) const override;
  [[nodiscard]] double means_seconds(const Pairs& pairs, const Averaged& what) const override;
  [[nodiscard]] ErrorBound error_bound(const Pairs& pairs) const override;
  [[nodiscard]] RowMeans means(const Pairs& pairs, const Potential& potential,
                               const Averaged& what) const override;

 protected:
  /// A multiple of every back end's block of rows. Fewer would spend their time packing columns.
  static constexpr Index kPieceRowUnit = 512;

  [[nodiscard]] Vec evaluate(const Pairs& pairs, const Potential& potential) const override;

  /// Still without its outputs.
  [[nodiscard]] kernels::PairPass pass_over(const Pairs& pairs,
                                            const kernels::ColumnPotential& potential) const;
  /// Runs a pass within one group, and counts its pairs.
  virtual void run_in_pieces(const kernels::PairPass& pass) const;
  /// The rows of the next piece, if it evaluates that share of its pairs.
  [[nodiscard]] Index piece_rows(const kernels::PairPass& pass, double share) const;
  /// Polls the monitor, and then queues those rows.
  void run_piece(const kernels::PairPass& pass, Index first, Index count) const;

 private:
  [[nodiscard]] bool as_product(const Pairs& pairs) const;
  void run_by_groups(const Pairs& pairs, const kernels::PairPass& pass) const;
  void run_in_slices(const kernels::PairPass& pass) const;
};

OperatorPtr dense_operator(const OperatorContext& context);
/// Only for round trips, and only where their time is finite.
OperatorPtr two_sided_operator(const OperatorContext& context);

}  // namespace sower
