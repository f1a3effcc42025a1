#include "engine/pattern/reader.hpp"

#include <algorithm>

#include "engine/expression/fields.hpp"

namespace dsms::engine {

TrailReader::TrailReader(const PatternSpec& spec, const Trail& trail)
    : spec_(spec), trail_(trail), labels_(null_column(Storage::kBytes, 1)) {
  labels_->resize(1 + spec.variables.size());
  for (size_t variable = 0; variable < spec.variables.size(); ++variable) {
    labels_->set(1 + variable, Bytes(spec.variables[variable].name));
  }
  const Fields row = concatenated(spec.stored, {spec.label});
  for (const PatternSpec::Total& total : spec.totals) {
    std::vector<Evaluator>& evaluators = arguments_.emplace_back();
    for (const ExprPtr& argument : total.arguments) evaluators.emplace_back(argument, row, false);
  }
}

TrailReader::Formula TrailReader::formula(const ExprPtr& expr) const {
  Positions reads;
  Fields fields;
  for (const ColumnId id : columns_of(expr)) {
    fields.push_back(spec_.read_fields[reads.emplace_back(position_of(spec_.read_fields, id))]);
  }
  return {std::move(reads), Evaluator(expr, fields, false)};
}

ColumnPtr TrailReader::evaluate(Formula& formula, RowIds steps, Failures& failures) {
  Batch values(steps.size());
  for (const size_t number : formula.reads) values.add(read(spec_.reads[number], steps, failures));
  return formula.evaluator.evaluate(values, failures);
}

ColumnPtr TrailReader::gather(const Column& values, RowIds steps, uint32_t word) const {
  Selection places(steps.size());
  std::ranges::transform(steps, places.begin(), [&](StepId step) { return trail_.word(step, word); });
  auto column = make_column(values.storage(), 0);
  column->append(values, places);
  return column;
}

ColumnPtr TrailReader::read(const PatternSpec::Read& read, RowIds steps, Failures& failures) {
  using enum PatternSpec::Read::Kind;
  switch (read.kind) {
    case kColumn: return gather(trail_.stored(position_of(spec_.stored, read.source)), steps, read.word);
    case kLabel: return gather(*labels_, steps, read.word);
    case kFolded: return gather(trail_.folded(read.source), steps, read.word);
    case kTotal: return total(read.source, steps, failures);
    default: break;
  }
  auto counts = make_column(Storage::kInt64, steps.size());
  std::ranges::transform(steps, counts->values<int64_t>(), [&](StepId step) { return trail_.word(step, read.word); });
  return counts;
}

Batch TrailReader::rows_of(RowIds steps) const {
  Batch rows(steps.size());
  for (size_t position = 0; position < spec_.stored.size(); ++position) {
    rows.add(gather(trail_.stored(position), steps, kRowWord));
  }
  return rows;
}

// All the rows of a match ask for the same final total, one after the other.
ColumnPtr TrailReader::total(size_t number, RowIds steps, Failures& failures) {
  Selection distinct;
  Selection places;
  for (const StepId step : steps) {
    if (distinct.empty() || distinct.back() != step) distinct.push_back(step);
    places.push_back(distinct.size() - 1);
  }
  Failures raised;
  const ColumnPtr values = aggregate(number, distinct, raised);
  for (const Failure& failure : raised) {
    const auto [first, end] = std::equal_range(places.begin(), places.end(), failure.row);
    for (auto place = first; place != end; ++place) {
      failures.push_back({static_cast<RowId>(place - places.begin()), failure.sqlstate, failure.message});
    }
  }
  auto column = make_column(values->storage(), 0);
  column->append(*values, places);
  return column;
}

ColumnPtr TrailReader::aggregate(size_t number, RowIds steps, Failures& failures) {
  const PatternSpec::Total& total = spec_.totals[number];
  Selection taken;
  Selection groups;
  Portions input;
  for (const StepId last : steps) {
    for (StepId step = last; trail_.word(step, kLabelWord) != 0; step = trail_.word(step, kParentWord)) {
      if ((total.variables & set_of(trail_.word(step, kLabelWord) - 1)) != 0) taken.push_back(step);
    }
    std::reverse(taken.begin() + std::ssize(groups), taken.end());
    groups.resize(taken.size(), input.ends.size());
    input.ends.push_back(taken.size());
  }

  std::set<ColumnId> used;
  for (const ExprPtr& argument : total.arguments) used.merge(columns_of(argument));
  Batch rows(taken.size());
  for (size_t position = 0; position < spec_.stored.size(); ++position) {
    rows.add(used.contains(spec_.stored[position].id) ? gather(trail_.stored(position), taken, kRowWord) : nullptr);
  }
  rows.add(used.contains(spec_.label.id) ? gather(*labels_, taken, kLabelWord) : nullptr);
  input.rows = Batch(taken.size());
  for (Evaluator& argument : arguments_[number]) input.rows.add(argument.evaluate(rows, failures));
  for (Failure& failure : failures) failure.row = groups[failure.row];

  if (!total.procedure) {
    const auto accumulator = make_accumulator(total.call, false);
    accumulator->grow(steps.size());
    if (!groups.empty()) accumulator->add(groups, total.arguments.empty() ? nullptr : &input.rows.column(0), nullptr);
    return accumulator->result(row_range(0, steps.size()), failures);
  }
  return total.procedure->run({&input, 1}, steps.size(), failures).first_values();
}

}  // namespace dsms::engine
