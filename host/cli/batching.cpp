#include "host/cli/batching.hpp"

#include "host/cli/messages.hpp"

#include <algorithm>

namespace sower::cli {
namespace {

/// The library counts within a member, and names it by its position in a first part of its own.
Message in_whole_files(Message message, const Inputs& inputs) {
  const auto named = std::ranges::find_if(
      message.parts, [](const MessagePart& part) { return part.field && part.field->item; });
  if (named == message.parts.end()) return message;
  const BatchMember& member = inputs.members.at(named->field.value().item.value());
  for (MessagePart& part : message.parts) {
    if (!part.field) continue;
    Field& field = *part.field;
    const std::vector<std::size_t>& points =
        field.name.starts_with("source") ? member.source : member.support;
    field.item.reset();
    if (field.row && !points.empty()) field.row = static_cast<std::int64_t>(points.at(*field.row));
  }
  message.parts[0] = {"problem '" + member.label + "': "};
  return message;
}

std::vector<Solution> solve_all(const Arguments& arguments, const Inputs& inputs,
                                const Options& options) {
  std::vector<EstimateProblem> estimates;
  std::vector<TransportProblem> transports;
  for (const BatchMember& member : inputs.members) {
    const Measure source = part_of(inputs.sources[0].measure, member.source);
    const Measure support = part_of(inputs.support.measure, member.support);
    if (arguments.command == Command::estimate) {
      estimates.push_back({source, support, inputs.cost, arguments.epsilon, arguments.etas[0]});
    } else {
      transports.push_back({source, support, inputs.cost, arguments.epsilon, arguments.relax_source,
                            arguments.relax_support});
    }
  }
  return estimates.empty() ? transport_batch(transports, options)
                           : estimate_batch(estimates, options);
}

}  // namespace

Results solve_members(const Arguments& arguments, const Inputs& inputs, Console& console,
                      const std::atomic<bool>& interrupted) {
  Options options = arguments.options;
  options.on_warning = WarningListener{[&](const Message& warning) {
    console.warn(in_users_terms(in_whole_files(warning, inputs), inputs));
  }};
  options.on_progress = [&](const Progress& /*progress*/) {
    return interrupted ? Verdict::cancel : Verdict::proceed;
  };
  Results results;
  try {
    for (const Solution& solution : solve_all(arguments, inputs, options))
      results.push_back({solution});
  } catch (const InvalidInput& error) {
    refuse(in_whole_files(message_of(error), inputs));
  }
  return results;
}

}  // namespace sower::cli
