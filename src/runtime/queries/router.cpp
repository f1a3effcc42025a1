#include "runtime/queries/router.hpp"

#include <algorithm>
#include <set>

#include "plan/tree.hpp"

namespace dsms::runtime {

namespace {

using engine::Batch;
using engine::ExprPtr;
using engine::Op;
using engine::RowId;

// The values, if the condition is `column = constant`, or several of those joined by OR.
std::vector<engine::ColumnPtr> values_of(const ExprPtr& condition, engine::ColumnId column) {
  std::vector<engine::ColumnPtr> values;
  for (const ExprPtr& test : condition->op == Op::kOr ? condition->arguments : plan::Exprs{condition}) {
    if (test->op != Op::kEqual) return {};
    const bool is_reversed = test->arguments[0]->op == Op::kConstant;
    const engine::Expr& left = *test->arguments[is_reversed ? 1 : 0];
    const engine::Expr& right = *test->arguments[is_reversed ? 0 : 1];
    if (left.op != Op::kColumn || left.column != column || left.type.equality || right.op != Op::kConstant) return {};
    values.push_back(right.constant);
  }
  return values;
}

// The filters that lie directly on scans of the stream, with nullptr for each scan that has none.
void find_filters(const plan::NodePtr& node, Oid stream, std::set<const plan::Node*>& seen,
                  std::vector<plan::NodePtr>& filters) {
  if (!seen.insert(node.get()).second) return;
  for (const plan::NodePtr& input : node->inputs) {
    const auto* scan = plan::as<plan::Scan>(input);
    if (scan != nullptr && scan->source.relation == stream)
      filters.push_back(plan::as<plan::Filter>(node) != nullptr ? node : nullptr);
    find_filters(input, stream, seen, filters);
  }
}

// Returns whether the filter limits the column to some values.
bool add_values(const plan::NodePtr& filter, Route& route) {
  if (filter == nullptr) return false;
  const plan::NodePtr& scan = filter->inputs.front();
  const std::vector<int>& numbers = plan::as<plan::Scan>(scan)->columns;
  const size_t place = std::ranges::find(numbers, route.column.number) - numbers.begin();
  if (place == numbers.size()) return false;
  route.type = scan->fields[place].type;
  return std::ranges::any_of(engine::conjuncts(plan::as<plan::Filter>(filter)->condition), [&](const ExprPtr& term) {
    const std::vector<engine::ColumnPtr> values = values_of(term, scan->fields[place].id);
    route.values.insert(route.values.end(), values.begin(), values.end());
    return !values.empty();
  });
}

}  // namespace

std::vector<Route> routes_of(const plan::Plan& plan, Oid stream, const std::vector<Chunk::Attribute>& columns) {
  std::set<const plan::Node*> seen;
  std::vector<plan::NodePtr> filters;
  find_filters(plan.root, stream, seen, filters);
  std::vector<Route> routes;
  for (const Chunk::Attribute& column : columns) {
    Route route{column, {}, {}};
    const bool limits =
        std::ranges::all_of(filters, [&](const plan::NodePtr& filter) { return add_values(filter, route); });
    if (limits && !filters.empty() && column.number != plan::kRowTime) routes.push_back(std::move(route));
  }
  return routes;
}

Router::Router(Oid stream, const Route& route)
    : stream_(stream), columns_{route.column}, values_({route.type}, engine::Sameness::kSql) {}

void Router::subscribe(Query& query, const Route& route, const std::vector<Chunk::Attribute>& columns) {
  for (const Chunk::Attribute& column : columns) {
    if (std::ranges::find(columns_, column) == columns_.end()) columns_.push_back(column);
  }
  std::set<RowId> ids;
  for (const engine::ColumnPtr& value : route.values) {
    Batch row(1);
    row.add(value);
    ids.insert(values_.find_or_insert(row).front());
  }
  groups_of_value_.resize(values_.id_limit());
  const auto [group, is_new] = groups_.try_emplace({ids.begin(), ids.end()}, groups_.size());
  if (is_new) {
    for (const RowId id : ids) groups_of_value_[id].push_back(group->second);
  }
  rows_of_group_.resize(groups_.size());
  subscribers_.push_back({&query, group->second});
}

bool Router::add_rows(const Event& event) {
  const std::optional<Batch> rows = event.chunk->project(columns_);
  if (!rows) return false;
  if (!gathered_) gathered_ = Event{Event::Kind::kRouted, stream_, engine::kBeginning};
  gathered_->time = std::max(gathered_->time, event.time);
  gathered_->rows_are = event.rows_are;
  const std::span times(rows->column(1).values<engine::Time>(), rows->size());
  gathered_->earliest = std::min(gathered_->earliest, std::ranges::min(times));

  const engine::Selection ids = values_.find(*rows);
  const engine::Selection found =
      engine::rows_where(ids.size(), [&](size_t row) { return ids[row] != engine::kNoRow; });
  auto place = static_cast<RowId>(rows_.size());
  for (const RowId row : found) {
    for (const uint32_t group : groups_of_value_[ids[row]]) rows_of_group_[group].push_back(place);
    ++place;
  }
  if (!found.empty()) rows_.append(found.size() == ids.size() ? *rows : rows->select(found));
  return true;
}

bool Router::add_clock(engine::Time clock) {
  if (gathered_) gathered_->clock = clock;
  return gathered_.has_value();
}

void Router::flush(const Sender& send) {
  if (!gathered_) return;
  Event event = *std::exchange(gathered_, std::nullopt);
  const Batch all = std::exchange(rows_, {}).finish();
  std::vector<std::shared_ptr<const Chunk>> chunks(groups_.size());
  for (size_t group = 0; group < chunks.size(); ++group) {
    if (rows_of_group_[group].empty()) continue;
    const Batch selected = all.select(std::exchange(rows_of_group_[group], {}));
    // Copied now, or each group's rows would keep all the others' alive.
    Batch rows(selected.size());
    for (size_t i = 0; i < selected.width(); ++i) rows.add(selected.shared_column(i));
    chunks[group] = std::make_shared<const Chunk>(columns_, std::move(rows));
  }
  for (const auto& [query, group] : subscribers_) {
    event.chunk = chunks[group];
    send(*query, event);
  }
}

}  // namespace dsms::runtime
