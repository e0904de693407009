#pragma once

#include "host/problem/cloud.hpp"
#include "kernels/common/gridding.hpp"

namespace sower {

/// Boxes that hold more and more of a cloud of up to three dimensions. The last holds all of it.
struct NestedBoxes {
  struct Level {
    kernels::Box box;
    Index outside = 0;
  };

  std::vector<Level> levels;
};

/// The first call for a cloud waits for the device twice.
const NestedBoxes& boxes_of(const Cloud& cloud);

}  // namespace sower
