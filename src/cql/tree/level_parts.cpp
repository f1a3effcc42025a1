#include "cql/tree/level_parts.hpp"

#include <algorithm>

#include "cql/tree/markers.hpp"
#include "pg/values.hpp"

extern "C" {
#include <catalog/pg_type_d.h>
#include <nodes/nodeFuncs.h>
#include <utils/lsyscache.h>
}

namespace dsms::cql {

namespace {

std::string_view part_name(const Node* node) {
  return marker_of(node) == Marker::kLevelPart ? pg::call(get_func_name, DSMS_NODE_IF(FuncExpr, node)->funcid) : "";
}

class PartReader {
 public:
  explicit PartReader(const Origin& origin) : origin_(origin) {}

  LevelParts read(Node* where, Node* having) {
    for (Node* term : terms_of(where)) read_term(term);
    for (Node* term : terms_of(having)) {
      if (enter(term) != "cql_drilldown") {
        parts_.having.push_back(term);
        continue;
      }
      LevelParts::Stratum& anchor = parts_.strata[anchor_at(0)];
      require(anchor.condition == nullptr);
      anchor.condition = arguments_[1];
    }
    require(parts_.time != nullptr);
    for (const LevelParts::Stratum& stratum : parts_.strata) require(stratum.name || stratum.condition != nullptr);
    return std::move(parts_);
  }

 private:
  std::string_view enter(Node* term) {
    const std::string_view name = part_name(term);
    if (name.empty()) return name;
    call_ = term;
    arguments_.clear();
    for (Node* argument : pg::Elements<Node>(castNode(FuncExpr, term)->args)) {
      require(!IsA(argument, NamedArgExpr));
      arguments_.push_back(argument);
    }
    return name;
  }

  void require(bool condition) const {
    if (!condition) throw malformed_levels(call_, origin_);
  }

  std::optional<Datum> constant_at(size_t place) const {
    const auto* constant = DSMS_NODE_IF(Const, arguments_[place]);
    require(constant != nullptr);
    return constant->constisnull ? std::nullopt : std::optional(constant->constvalue);
  }

  Datum required_at(size_t place) const {
    require(constant_at(place).has_value());
    return *constant_at(place);
  }

  size_t anchor_at(size_t place) const {
    const auto number = static_cast<size_t>(DatumGetInt32(required_at(place)));
    require(number < parts_.strata.size() && !parts_.strata[number].name);
    return number;
  }

  Nodes arguments_from(ptrdiff_t place) const { return {arguments_.begin() + place, arguments_.end()}; }

  void read_term(Node* term) {
    const std::string_view name = enter(term);
    if (name == "cql_time") {
      parts_.time = arguments_[0];
      if (const auto lateness = constant_at(1)) parts_.lateness = pg::duration_of(*lateness, "lateness");
      parts_.has_history = DatumGetBool(required_at(2));
    } else if (name == "cql_period") {
      const std::optional<engine::TimeUnit> unit = engine::time_unit_named(pg::text_of(required_at(1)));
      require(unit.has_value());
      parts_.periods.emplace_back(arguments_[0], *unit);
    } else if (name == "cql_leaf") {
      parts_.leaf.push_back(arguments_[0]);
    } else if (name == "cql_ancestor") {
      parts_.ancestors.push_back(arguments_[0]);
    } else if (name == "cql_level") {
      read_stratum();
    } else if (name == "cql_members") {
      read_members();
    } else {
      parts_.where.push_back(term);
    }
  }

  void read_stratum() {
    LevelParts::Stratum stratum{DatumGetInt32(required_at(0)), {}, {}, arguments_[3], arguments_from(4)};
    if (const auto name = constant_at(1)) stratum.name = pg::text_of(*name);
    if (constant_at(2)) {
      stratum.anchor = anchor_at(2);
      // So that the two close together.
      const LevelParts::Stratum& anchor = parts_.strata[*stratum.anchor];
      require(stratum.name && anchor.dimension == stratum.dimension);
      for (const Node* key : anchor.keys) {
        require(std::ranges::any_of(stratum.keys, [&](const Node* own) { return pg::call(equal, key, own); }));
      }
      require(pg::call(equal, anchor.keys[0], stratum.keys[0]));
    }
    parts_.strata.push_back(std::move(stratum));
  }

  void read_members() {
    const auto* link = DSMS_NODE_IF(SubLink, arguments_[1]);
    require(link != nullptr);
    LevelParts::Members members{DatumGetInt32(required_at(0)), castNode(Query, link->subselect), arguments_from(2)};
    std::vector<Oid> types = {TIMESTAMPTZOID, TIMESTAMPTZOID};
    for (const Node* key : members.keys) types.push_back(pg::call(exprType, key));
    require(std::ranges::equal(types, output_columns(members.rows), {}, {},
                               [](const TargetEntry* column) { return pg::call(exprType, as_node(column->expr)); }));
    parts_.members.push_back(std::move(members));
  }

  const Origin& origin_;
  LevelParts parts_;
  Node* call_ = nullptr;
  Nodes arguments_;
};

}  // namespace

LevelParts read_level_parts(Node* where, Node* having, const Origin& origin) {
  return PartReader(origin).read(where, having);
}

std::optional<int> dimension_named_by(const Node* node) {
  if (part_name(node) != "cql_level_name") return std::nullopt;
  const auto* number = DSMS_NODE_IF(Const, linitial(DSMS_NODE_IF(FuncExpr, node)->args));
  return number == nullptr ? std::nullopt : std::optional(DatumGetInt32(number->constvalue));
}

pg::Error malformed_levels(const Node* part, const Origin& origin) {
  return origin.at(location_of(part),
                   pg::Error(ERRCODE_SYNTAX_ERROR, "these markers are not those of a SELECT CONTINUOUS or PERIODIC")
                       .hint("Write the query in CQL, and leave the functions named dsms.cql_* to the extension."));
}

}  // namespace dsms::cql
