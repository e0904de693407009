#pragma once

#include "host/cli/inputs.hpp"

namespace sower::cli {

/// In lower case, with its dot. A device such as /dev/stdout gets CSV.
std::string extension_of(const std::string& path);
/// An empty path passes.
void check_extension(const std::string& option, const std::string& path,
                     const std::vector<std::string>& allowed);

/// As NPY or CSV. In CSV each row starts with the text columns of `labelled`, if any; the point's
/// own coordinates would only be mistaken for the matrix's. `first` is one more column of text.
std::string encode_matrix(const std::string& path, const Matrix& matrix,
                          const std::vector<std::string>& headings,
                          const LoadedMeasure* labelled = nullptr,
                          const std::vector<std::string>& first = {});

}  // namespace sower::cli
