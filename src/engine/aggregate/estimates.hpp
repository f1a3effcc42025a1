// Expressions that say how good an estimate is. They are bound before it is known which rows are sampled, so they read
// placeholders, which the planner then fills in.
#pragma once

#include "engine/aggregate/aggregate.hpp"

namespace dsms::engine {

enum class Placeholder : uint8_t {
  kScale,   // an integer: the row, or the sparsest of a group's rows, was kept one time in so many
  kDraw,    // a bigint, as in Sample
  kMissed,  // a bigint: the most rows that HeavyGroups can have lost of the group
};

// What a placeholder is where nothing was left out. It is NULL where that is not known.
ExprPtr exact_value(Placeholder placeholder);
bool has_placeholders(const ExprPtr& expr);
ExprPtr fill_placeholders(const ExprPtr& expr, const std::function<ExprPtr(Placeholder)>& value_of);

Type double_type();
ExprPtr sampling_rate_expr();

// Gathers the sampling error of the sum of a double precision value.
AggregateCall deviation_call(const ExprPtr& value);
// 95% bounds, from the results of such calls. For a count, each value is 1.
ExprPtr count_bound_expr(const ExprPtr& of_count);
ExprPtr sum_bound_expr(const ExprPtr& of_sum);
ExprPtr mean_bound_expr(const ExprPtr& of_sum, const ExprPtr& of_count, const ExprPtr& mean, const ExprPtr& count);

}  // namespace dsms::engine
