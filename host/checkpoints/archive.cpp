#include "host/checkpoints/archive.hpp"

#include "host/text.hpp"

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
  if (way_ == Way::save) {
    if (!values.empty()) snapshot_.records[name] = placement.to_caller(values).to_host();
  } else if (has(name)) {
    values = placement.from_caller(Vec::from_host(view_.problem.backend(), record(name, count)));
  }
}

void Archive::on_source(const std::string& name, Vec& values) {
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
