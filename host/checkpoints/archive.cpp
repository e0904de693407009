#include "host/checkpoints/archive.hpp"

#include "host/core/text.hpp"

#include <algorithm>

namespace sower {

const std::vector<double>& Archive::record(const std::string& name, Index count) const {
  const std::vector<double>& values = snapshot_.records.at(name);
  if (std::ssize(values) != count) {
    refuse("the checkpoint holds ", values.size(), " values of ", name, ", and needs ", count);
  }
  return values;
}

void Archive::exchange_number(const std::string& name, double& value, bool is_count) {
  if (way_ == Way::save) {
    snapshot_.records[name] = {value};
  } else if (has(name)) {
    value = record(name, 1)[0];
    if (!(value >= 0) || (is_count && value > 0x1p62))
      refuse("the checkpoint has ", name, " = ", value);
  }
}

void Archive::exchange_vector(const std::string& name, Vec& values, const Placement& placement,
                              Index count) {
  // A barycenter's layers are sharded.
  const Ranks layers = view_.problem.support_ranks;
  const Index own = layers.several() && view_.is_placeholder ? 0 : count;
  if (way_ == Way::save) {
    if (values.empty()) return;
    snapshot_.records[name] = layers.concatenate(
        std::span<const double>(placement.to_caller(values).to_host()).first(own));
  } else if (has(name)) {
    const auto first = static_cast<Index>(layers.sum_before(static_cast<double>(own)));
    const std::span<const double> all =
        record(name, static_cast<Index>(layers.sum(static_cast<double>(own))));
    values = placement.from_caller(
        Vec::from_host(view_.problem.backend(), all.subspan(own > 0 ? first : 0, count)));
  }
}

void Archive::list(const std::string& name, std::vector<double>& values) {
  if (way_ == Way::save) {
    snapshot_.records[name] = values;
  } else if (has(name)) {
    values = snapshot_.records.at(name);
    if (!std::ranges::all_of(values, kernels::is_finite))
      refuse("the checkpoint has a value of ", name, " that is not finite");
  }
}

void Archive::on_source(const std::string& name, Vec& values) {
  if (!view_.problem.ranks.several())
    exchange_vector(name, values, view_.source, view_.source_count);
}

void Archive::on_support(const std::string& name, Vec& values) {
  exchange_vector(name, values, view_.support, view_.support_count);
}

void Archive::point(const std::string& name, DualPoint& values) {
  on_source(name + ".a", values.a);
  on_support(name + ".psi", values.psi);
}

}  // namespace sower
