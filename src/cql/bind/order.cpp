// ORDER BY matters only where rows are numbered: for LIMIT, DISTINCT ON and the ranking functions.
#include "cql/bind/binder.hpp"
#include "cql/bind/shape.hpp"
#include "engine/expression/evaluator.hpp"

namespace dsms::cql {

namespace {

// No relation has this many rows, and two such counts add up without overflow.
constexpr int64_t kMostRows = std::numeric_limits<int64_t>::max() / 4;

std::optional<int64_t> row_count(const Scope& scope, Node* expression, const char* clause, int sqlstate) {
  if (expression == nullptr) return std::nullopt;
  const auto refuse = [&](int code, const std::string& message) {
    return scope.origin.at(location_of(expression), pg::Error(code, message));
  };
  engine::Failures failures;
  const auto value = engine::Evaluator(scope.bind(expression), {}, false).evaluate(engine::Batch(1), failures);
  if (!failures.empty()) throw refuse(sqlstate, failures.front().message);
  if (value->is_null(0)) return std::nullopt;
  const int64_t count = *value->values<int64_t>();
  if (count < 0) throw refuse(sqlstate, fmt::format("{} must not be negative", clause));
  return std::min(count, kMostRows);
}

}  // namespace

Fields Binder::bind_partition(Frame& frame, const List* clauses) {
  Fields partition = frame.keys;
  for (const SortGroupClause* clause : pg::Elements<SortGroupClause>(clauses)) {
    partition.push_back(bind_column(frame, frame.scope.key(clause->tleSortGroupRef)));
  }
  return partition;
}

plan::TopK Binder::bind_order(Frame& frame, const List* partition, const List* order) {
  plan::TopK top{column_ids(bind_partition(frame, partition)), {}};
  for (const SortGroupClause* clause : pg::Elements<SortGroupClause>(order)) {
    if (has_key(partition, clause->tleSortGroupRef)) continue;
    const Field key = bind_column(frame, frame.scope.key(clause->tleSortGroupRef));
    top.order.push_back({key.id, is_descending(frame.scope, clause), clause->nulls_first});
  }
  return top;
}

void Binder::bind_limit(Frame& frame) {
  const Scope& scope = frame.scope;
  const Query* query = scope.query;
  plan::TopK top = bind_order(frame, NIL, query->sortClause);
  top.limit = row_count(scope, query->limitCount, "LIMIT", ERRCODE_INVALID_ROW_COUNT_IN_LIMIT_CLAUSE);
  top.offset =
      row_count(scope, query->limitOffset, "OFFSET", ERRCODE_INVALID_ROW_COUNT_IN_RESULT_OFFSET_CLAUSE).value_or(0);
  top.with_ties = query->limitOption == LIMIT_OPTION_WITH_TIES;
  if (top.limit || top.offset > 0) frame.rows.node = builder_.top(frame.rows.node, std::move(top));
}

}  // namespace dsms::cql
