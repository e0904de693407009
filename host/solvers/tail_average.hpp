#pragma once

#include "host/checkpoints/archive.hpp"

namespace sower {

/// The mean of sgd's iterates over the last two stages.
class TailAverage {
 public:
  void add(const DualPoint& point, Index samples);
  void begin_stage();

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
