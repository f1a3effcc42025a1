#pragma once

#include "cql/tree/text.hpp"
#include "cql/tree/tree.hpp"
#include "engine/sizing/spec.hpp"

namespace dsms::cql {

struct Timing {
  // A view has no tick, so its windows' lengths are not checked against one.
  std::optional<engine::Duration> tick;
  std::shared_ptr<const engine::Calendar> calendar;

  engine::Duration tick_or_default() const { return tick.value_or(engine::kSecond); }
};

// Checks a window's clauses. `partition` names the columns, for the window's text.
engine::WindowSpec read_window(const FuncExpr* marker, const std::vector<std::string>& partition, const Timing& timing,
                               const Origin& origin);
engine::SizingGoal read_sizing(const FuncExpr* marker, const Timing& timing, const Origin& origin);
engine::WindowSpec now_window(const Timing& timing);
engine::WindowSpec unbounded_window();

}  // namespace dsms::cql
