#include "runtime/plan_shape.hpp"

#include "pg/guard.hpp"

extern "C" {
#include <catalog/pg_type_d.h>
#include <utils/lsyscache.h>
}

namespace dsms::runtime {

std::vector<Chunk::Attribute> attributes_of(const plan::Input& input) {
  // The table of a stream query has the instant before the select list.
  const int offset = input.source.kind == plan::Source::Kind::kStreamQuery ? 1 : 0;
  std::vector<Chunk::Attribute> attributes;
  attributes.reserve(input.columns.size());
  for (const int number : input.columns) {
    Oid type = number == plan::kRowTime ? TIMESTAMPTZOID : InvalidOid;
    // Each server has its own numbers for types, so those of a part are compared when the query is registered.
    if (number != plan::kRowTime && input.source.kind != plan::Source::Kind::kPart)
      type = pg::call(get_atttype, input.source.relation, number + offset);
    attributes.push_back({number, type});
  }
  return attributes;
}

std::string fingerprint(Oid definition, const plan::Plan& plan) {
  std::string text = fmt::format("{} {}", definition, plan.tick);
  for (const plan::OperatorDescription& step : plan::describe(plan))
    text += fmt::format(";{} {}{}", step.depth, step.name, step.variant);
  for (const plan::Input& input : plan.inputs) {
    for (const auto [number, type] : attributes_of(input))
      text += fmt::format(";{}.{}:{}", input.source.relation, number, type);
  }
  return text;
}

std::string plan_text(Oid definition, const plan::Plan& plan) {
  std::string text = fingerprint(definition, plan);
  for (const plan::OperatorDescription& step : plan::describe(plan)) text += ";" + step.detail;
  return text;
}

}  // namespace dsms::runtime
