#pragma once

#include "host/checkpoints/archive.hpp"

namespace sower {

/// The mean of sgd's iterates over the last two stages, and over older ones with fading weight.
class TailAverage {
 public:
  void add(const DualPoint& point, Index samples);
  /// The stages before the one that ends keep that share of their weight: 0 forgets them.
  void begin_stage(double forgetting_factor);

  [[nodiscard]] bool empty() const { return earlier_.samples + current_.samples == 0; }
  [[nodiscard]] DualPoint mean() const;

  void persist(Archive& archive);

 private:
  struct Stage {
    DualPoint mean;
    Index samples = 0;
  };

  Stage earlier_;
  Stage current_;
};

}  // namespace sower
