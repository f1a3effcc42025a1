#pragma once

#include "cql/text.hpp"
#include "cql/tree.hpp"
#include "engine/operator/window_spec.hpp"

namespace dsms::cql {

// Checks a window's clauses, against the tick if there is one. `partition` names the columns, for the window's text.
engine::WindowSpec read_window(const FuncExpr* marker, const std::vector<std::string>& partition,
                               std::optional<engine::Duration> tick,
                               const std::shared_ptr<const engine::Calendar>& calendar, const Origin& origin);

}  // namespace dsms::cql
