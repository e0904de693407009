#pragma once

#include "host/cli/reading/measures.hpp"

namespace sower::cli {

/// As NPY or CSV. In CSV each row starts with the text columns of `labelled`, if any; the point's
/// own coordinates would only be mistaken for the matrix's. `first` is one more column of text.
std::string encode_matrix(const std::string& path, const Matrix& matrix,
                          const std::vector<std::string>& headings,
                          const LoadedMeasure* labelled = nullptr,
                          const std::vector<std::string>& first = {});

/// The last says how many rows there are.
Matrix side_by_side(const std::vector<Matrix>& parts);

}  // namespace sower::cli
