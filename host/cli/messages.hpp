#pragma once

#include "host/cli/reading/inputs.hpp"
#include "host/core/message.hpp"

namespace sower::cli {

/// The message, with each field that it names spelled as an option or as a place in a file.
std::string in_users_terms(const Message& message, const Inputs& inputs);

/// An Options::on_warning that prints the library's warnings in those terms.
WarningListener warning_printer(const Inputs& inputs, Console& console);

}  // namespace sower::cli
