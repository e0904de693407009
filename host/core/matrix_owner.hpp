#pragma once

#include <sower/arrays.hpp>

#include <memory>

namespace sower::detail {

/// Who keeps a Matrix's values alive.
struct MatrixOwner {
  /// Whether the caller may change or free them.
  static bool is_borrowed(const Matrix& matrix) { return matrix.values_.use_count() == 0; }

  /// A view that keeps `owner` alive, and so is no longer borrowed. Nobody may write the values.
  static Matrix kept_by(const std::shared_ptr<const void>& owner, Matrix view) {
    view.values_ = {owner, view.data()};
    return view;
  }
};

}  // namespace sower::detail
