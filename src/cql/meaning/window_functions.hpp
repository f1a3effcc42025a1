// SQL's window functions, those with OVER, as far as they can be told apart without a plan.
#pragma once

#include <limits>

#include "cql/tree/tree.hpp"
#include "engine/operator/ranking.hpp"

namespace dsms::cql {

// The different calls over that window, in a select list.
std::vector<WindowFunc*> calls_over(const WindowClause* window, const List* targets);

// For row_number, rank and dense_rank.
std::optional<engine::Numbering> numbering_of(const WindowFunc* call);
// The call as a plain aggregate, or nullptr unless it is a native one.
Aggref* native_aggregate_of(const WindowFunc* call);
bool frames_whole_partition(const WindowClause* window);

// How the call runs on a stream that is in the window's order, but for its argument. Nothing if it would have to
// revise a row's result, or has no native form.
std::optional<engine::OverCall> running_call(const WindowFunc* call, const WindowClause* window);
// The same for a call that PostgreSQL computes. Its frame is at least as long as the window's.
std::optional<engine::OverCall> hosted_call(const WindowFunc* call, const WindowClause* window);
constexpr int64_t kAllRows = std::numeric_limits<int64_t>::max();

}  // namespace dsms::cql
