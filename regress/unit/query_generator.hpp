// Makes random queries.
#pragma once

#include <random>

#include "engine/aggregate/functions.hpp"
#include "engine/expression/arithmetic.hpp"
#include "engine/expression/comparison.hpp"
#include "query_builder.hpp"
#include "reference.hpp"

namespace dsms::test {

using namespace plan;  // NOLINT(google-build-using-namespace)
using engine::Arithmetic;
using engine::kSecond;
using engine::Op;
using engine::Storage;

class Dice {
 public:
  explicit Dice(uint32_t seed) : random_(seed) {}

  int below(size_t limit) { return static_cast<int>(random_() % limit); }
  bool one_in(int count) { return below(count) == 0; }

  Row row(Time time) {
    const auto or_null = [&](int64_t value) { return one_in(8) ? Value() : value; };
    return {time, or_null(below(3)), or_null(below(5)), or_null((0x0a000000LL + below(8)) * 256 + 32 - below(4))};
  }

 private:
  std::mt19937 random_;
};

// Gives up to two rows, or fails, by a checksum of its inputs that depends on their order.
class Checksum final : public engine::Procedure {
 public:
  std::string text() const override { return "checksum"; }

  engine::Portions run(std::span<const engine::Portions> inputs, size_t calls,
                       engine::Failures& failures) const override {
    Rows results;
    engine::Selection ends;
    for (engine::RowId call = 0; call < calls; ++call) {
      int64_t sum = 1;
      for (const engine::Portions& input : inputs) {
        for (const Row& row :
             rows_of(input.rows.select(engine::row_range(input.begin(call), input.end(call) - input.begin(call))))) {
          for (const Value& value : row) sum = (sum * 31 + value.value_or(9)) % 1009;
        }
        ++sum;
      }
      if (sum % 11 == 0) failures.push_back({call, "22012", "division by zero"});
      for (int64_t i = 0; sum % 11 != 0 && i < sum % 3; ++i) results.push_back({(sum + i) % 5});
      ends.push_back(static_cast<engine::RowId>(results.size()));
    }
    return {batch_of(results, {engine::integer_type()}), ends};
  }
};

class Backwards final : public engine::Ordering {
  int compare(const void* left, const void* right) const override {
    return *static_cast<const int32_t*>(right) - *static_cast<const int32_t*>(left);
  }
};

// Every node that it makes has an integer column.
class Generator : public QueryBuilder {
 public:
  explicit Generator(Dice& dice) : dice_(dice) {}

  NodePtr any_stream(int depth) {
    if (depth <= 0) return ordered_stream();
    switch (dice_.below(8)) {
      case 0: return ordered_stream();
      case 3: return with_window_functions(ordered_stream());
      case 4: return applied(any_stream(depth - 1), depth - 2);
      case 1: return lookup(depth - 1);
      case 2: return stamp(Instant{}, any_stream(depth - 1));
      default: return stamp(ToStream{static_cast<ToStream::Kind>(dice_.below(3))}, relation(depth));
    }
  }

  // It has a stream under it.
  NodePtr relation(int depth) {
    if (depth <= 0) return windowed(0);
    switch (dice_.below(16)) {
      case 0: return windowed(depth - 1);
      case 1: return computed(relation(depth - 1));
      case 2: return filtered(relation(depth - 1));
      case 3: return union_all(computed(relation(depth - 1)), computed(relation_or_table(depth - 1)));
      case 4:
      case 5:
      case 6: return grouped(relation(depth - 1));
      case 7: return with_grouping_sets(relation(depth - 1));
      case 8: return ranked(computed(dice_.one_in(2) ? relation(depth - 1) : crossed(depth - 1)));
      case 9:
        return combined(SetOperation{static_cast<SetOperation::Kind>(dice_.below(2)), dice_.one_in(2)},
                        computed(relation(depth - 1)), computed(relation_or_table(depth - 1)));
      case 10: return dice_.one_in(2) ? general(depth - 1) : applied(relation(depth - 1), depth - 2);
      default: break;
    }
    std::array sides{relation(depth - 1), relation_or_table(depth - 2)};
    const int left = dice_.below(2);
    return joined(dice_.one_in(3) ? JoinKind::kInner : static_cast<JoinKind>(dice_.below(8)), sides[left],
                  sides[1 - left]);
  }

  // It reads the same relation twice, with different columns and conditions.
  NodePtr repeating(int depth) {
    const Dice before = dice_;
    const NodePtr first = relation(depth);
    dice_ = before;
    const NodePtr second = relation(depth);
    switch (dice_.below(4)) {
      case 0: return union_all(computed(first), computed(second));
      case 1: return joined(static_cast<JoinKind>(dice_.below(8)), first, grouped(second));
      case 2: return joined(JoinKind::kInner, stamp(ToStream{}, first), second);
      default: return joined(static_cast<JoinKind>(dice_.below(8)), first, second);
    }
  }

 private:
  ExprPtr column_of(const Fields& fields, Storage storage) {
    Fields fitting = fields;
    std::erase_if(fitting, [&](const Field& field) { return field.type.storage != storage; });
    return fitting.empty() ? nullptr : column_expr(fitting[dice_.below(fitting.size())]);
  }

  ExprPtr number(const Fields& fields) {
    ExprPtr value = column_of(fields, Storage::kInt32);
    if (!dice_.one_in(4)) return value;
    return dice_.one_in(2) ? arithmetic_expr(Arithmetic::kBitAnd, value->type, {value, engine::integer_expr(1)})
                           : make_expr(Op::kCoalesce, {value, engine::integer_expr(2)});
  }

  // The same number, in a type that has an order of its own.
  ExprPtr backwards(const ExprPtr& value) {
    engine::Expr retyped = *make_expr(Op::kCoalesce, {value});
    retyped.type.sql.collation = 1;
    retyped.type.ordering = backwards_;
    return std::make_shared<engine::Expr>(retyped);
  }

  ExprPtr term(const Fields& left, const Fields& right, bool may_fail) {
    const ExprPtr address = column_of(left, Storage::kInet);
    const ExprPtr network = column_of(right, Storage::kInet);
    if (address && network && dice_.one_in(3)) return make_expr(Op::kWithin, {address, network});
    ExprPtr value = number(left);
    if (may_fail && dice_.one_in(6))
      value = arithmetic_expr(Arithmetic::kDivide, value->type, {engine::integer_expr(2), value});
    switch (dice_.below(7)) {
      case 0: return comparison_expr(engine::Comparison::kLess, value, engine::integer_expr(3));
      case 1:
        return comparison_expr(static_cast<engine::Comparison>(dice_.below(4)), backwards(value),
                               backwards(number(right)));
      case 3: return comparison_expr(static_cast<engine::Comparison>(dice_.below(4)), value, number(right));
      case 2: return make_expr(Op::kNotDistinct, {value, number(right)});
      default: return make_expr(Op::kEqual, {value, number(right)});
    }
  }

  NodePtr filtered(const NodePtr& input) { return make_filter(input, {term(input->fields, input->fields, true)}); }

  NodePtr computed(const NodePtr& input) { return compute(input, {number(input->fields), number(input->fields)}); }

  NodePtr joined(JoinKind kind, const NodePtr& left, const NodePtr& right) {
    Exprs terms(1 + dice_.below(3));
    const bool may_fail = kind == JoinKind::kInner;
    for (ExprPtr& each : terms) {
      each =
          dice_.one_in(2) ? term(left->fields, right->fields, may_fail) : term(right->fields, left->fields, may_fail);
    }
    Join op{kind, conjunction(terms)};
    if (kind == JoinKind::kMark && dice_.one_in(2)) {
      const auto first_tested = terms.begin() + dice_.below(terms.size());
      op.test = conjunction(Exprs(first_tested, terms.end()));
      op.condition = conjunction(Exprs(terms.begin(), first_tested));
    }
    const ExprPtr address = column_of(left->fields, Storage::kInet);
    const ExprPtr network = column_of(right->fields, Storage::kInet);
    if (kind <= JoinKind::kLeft && address && network && right->edge == Edge::kRelation && !can_fail(op.condition) &&
        dice_.one_in(3)) {
      op.longest = make_expr(Op::kWithin, {address, network});
      op.condition = conjunction(Exprs(terms.begin(), terms.end() - 1));
    }
    if (kind != JoinKind::kInner || op.longest || dice_.one_in(2)) return join(op, left, right);
    return make_filter(make_join({kind, engine::boolean_expr(true)}, left, right), terms);
  }

  NodePtr crossed(int depth) {
    const std::array sides{relation(depth), relation_or_table(0)};
    return join({static_cast<JoinKind>(dice_.below(8)), engine::boolean_expr(true)}, sides[0], sides[1]);
  }

  NodePtr lookup(int depth) {
    const NodePtr rows = any_stream(depth);
    const NodePtr other = relation_or_table(depth - 1);
    constexpr std::array kKinds{JoinKind::kInner, JoinKind::kLeft, JoinKind::kSemi,  JoinKind::kAnti,
                                JoinKind::kRight, JoinKind::kMark, JoinKind::kSingle};
    const JoinKind kind = kKinds[dice_.below(kKinds.size())];
    return kind == JoinKind::kRight ? joined(kind, other, rows) : joined(kind, rows, other);
  }

  engine::AggregateCall any_call(const Fields& fields) {
    const std::array functions{engine::count_function(), engine::integer_sum_function(engine::bigint_type()),
                               greatest_};
    if (dice_.one_in(3)) return {functions[0], nullptr, false};
    return {functions[dice_.below(3)], number(fields), dice_.one_in(4)};
  }

  NodePtr grouped(const NodePtr& input) {
    Exprs keys(dice_.below(3));
    for (ExprPtr& key : keys) key = number(input->fields);
    std::vector<engine::AggregateCall> calls(dice_.below(3));
    for (engine::AggregateCall& call : calls) call = any_call(input->fields);
    if (keys.empty()) calls.push_back({greatest_, number(input->fields), false});
    return aggregate(input, keys, calls);
  }

  NodePtr with_grouping_sets(const NodePtr& input) {
    GroupingSets op{{number(input->fields), number(input->fields)}, {any_call(input->fields)}, {}};
    const std::vector<std::vector<size_t>> choices{{}, {0}, {1}, {1, 0}};
    for (int count = 1 + dice_.below(3); count > 0; --count) op.sets.push_back(choices[dice_.below(choices.size())]);
    return grouping_sets(input, op);
  }

  std::vector<ColumnId> maybe_column(const NodePtr& input, size_t position) {
    return dice_.one_in(3) ? std::vector<ColumnId>() : std::vector{input->fields[position].id};
  }

  NodePtr ranked(const NodePtr& input) {
    TopK op{maybe_column(input, 0), {{input->fields[1].id, dice_.one_in(2), dice_.one_in(2)}}, dice_.below(2)};
    if (!dice_.one_in(6)) op.limit = dice_.below(4);
    op.numbering = static_cast<engine::Numbering>(dice_.one_in(2) ? 0 : dice_.below(3));
    op.with_ties = op.numbering == engine::Numbering::kRowNumber && dice_.one_in(3);
    NodePtr top = extended(op, {input}, {engine::bigint_type()});
    if (dice_.one_in(2)) {
      // Only a test of the number makes a limit.
      Exprs sides{column(top, 2), engine::bigint_expr(dice_.below(4))};
      if (dice_.one_in(3)) sides = {column(top, 1), engine::integer_expr(dice_.below(4))};
      if (dice_.one_in(2)) std::swap(sides[0], sides[1]);
      const auto comparison = static_cast<engine::Comparison>(dice_.below(4));
      top = make_filter(
          top, {dice_.one_in(4) ? make_expr(Op::kEqual, sides) : comparison_expr(comparison, sides[0], sides[1])});
    }
    return dice_.one_in(2) ? top : make_projection(top, input->fields);
  }

  NodePtr with_window_functions(const NodePtr& input) {
    using enum engine::OverCall::Kind;
    Over op{maybe_column(input, 1), input->fields[0].id, std::vector<engine::OverCall>(1 + dice_.below(2))};
    engine::Types types;
    for (engine::OverCall& call : op.calls) {
      call.kind = dice_.one_in(2) ? kAggregate : static_cast<engine::OverCall::Kind>(dice_.below(3));
      call.numbering = static_cast<engine::Numbering>(dice_.below(3));
      call.call =
          call.kind == kAggregate ? any_call(input->fields) : engine::AggregateCall{nullptr, number(input->fields)};
      call.peers = call.kind != kLag && dice_.one_in(2);
      if (call.kind == kLag || !dice_.one_in(4))
        (call.peers ? call.range : call.rows) = dice_.below(3) * (call.peers ? kSecond / 2 : 1);
      types.push_back(call.kind == kAggregate ? call.call.function->result_type()
                      : call.kind == kNumber  ? engine::bigint_type()
                                              : engine::integer_type());
    }
    return extended(op, {input}, types);
  }

  NodePtr general(int depth) {
    std::vector inputs{computed(relation(depth))};
    if (dice_.one_in(2)) inputs.push_back(computed(relation_or_table(depth - 1)));
    General op{std::make_shared<Checksum>(), {}};
    for (const NodePtr& input : inputs) op.keys.push_back(maybe_column(input, 0));
    return make_node({op, inputs, fields_of({engine::integer_type()})});
  }

  NodePtr applied(const NodePtr& input, int depth) {
    std::vector inputs{input};
    if (dice_.one_in(3)) inputs.push_back(computed(relation_or_table(depth)));
    const Apply op{std::make_shared<Checksum>(), {column_of(input->fields, Storage::kInt32)->column}, dice_.one_in(2)};
    return extended(op, inputs, {engine::integer_type()});
  }

  NodePtr relation_or_table(int depth) {
    if (!dice_.one_in(8)) return dice_.one_in(2) ? table() : relation(depth);
    return make_node({Values{batch_of({dice_.row(0), dice_.row(0)}, source_types())}, {}, fields_of(source_types())});
  }

  // Its order is defined, so it can take a ROWS window.
  NodePtr ordered_stream() {
    const NodePtr rows = stream(dice_.below(2));
    if (dice_.one_in(6)) return union_all(rows, stream(dice_.below(2)));
    return dice_.one_in(5) ? filtered(rows) : rows;
  }

  NodePtr windowed(int depth) {
    const int range = dice_.below(6);
    const std::array slides{0, 0, range, 1 + dice_.below(4)};
    engine::WindowSpec spec = range_spec(range, slides[dice_.below(slides.size())]);
    if (spec.slide && dice_.one_in(3)) spec.start_at = kSecond;
    if (!dice_.one_in(3)) return window(any_stream(depth), spec);
    if (dice_.one_in(3)) {
      spec = {};
      spec.session_gap = (1 + dice_.below(2)) * kSecond;
      if (dice_.one_in(2)) spec.session_max = (1 + dice_.below(3)) * kSecond;
    } else {
      spec.rows = 1 + dice_.below(3);
    }
    const NodePtr rows = ordered_stream();
    return dice_.one_in(2) ? window(rows, spec) : window(rows, spec, {rows->fields[1].id});
  }

  Dice& dice_;
  const std::shared_ptr<const engine::Ordering> backwards_ = std::make_shared<Backwards>();
  const engine::AggregateFunctionPtr greatest_ =
      extreme_function("max", engine::integer_type(), engine::Extreme::kGreatest);
};

}  // namespace dsms::test
