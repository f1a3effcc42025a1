#include "engine/operator/apply.hpp"

namespace dsms::engine {

namespace {

Batch with_null_row(const Batch& rows) {
  Batch nulls(1);
  for (size_t i = 0; i < rows.width(); ++i) nulls.add(null_column(rows.column(i).storage(), 1));
  BatchBuilder both;
  both.append(rows);
  both.append(nulls);
  return both.finish();
}

class LateralProcedure final : public Procedure {
 public:
  LateralProcedure(ProcedurePtr procedure, Positions arguments, bool keeps_empty)
      : procedure_(std::move(procedure)), arguments_(std::move(arguments)), keeps_empty_(keeps_empty) {}

  std::string text() const override { return procedure_->text(); }

  Portions run(std::span<const Portions> inputs, size_t calls, Failures& failures) const override {
    std::vector<Portions> narrowed(inputs.begin(), inputs.end());
    narrowed[0].rows = inputs[0].rows.project(arguments_);
    Portions results = procedure_->run(narrowed, calls, failures);
    if (keeps_empty_) results = padded(results, failures);
    Batch rows = inputs[0].rows.select(calls_of(results));
    rows.add(results.rows);
    return {rows, results.ends};
  }

 private:
  static Portions padded(const Portions& results, const Failures& failures) {
    Vector<Bool> failed(results.ends.size());
    for (const Failure& failure : failures) failed[failure.row] = 1;
    Selection rows;
    Selection ends;
    for (size_t call = 0; call < results.ends.size(); ++call) {
      for (size_t row = results.begin(call); row < results.end(call); ++row) rows.push_back(static_cast<RowId>(row));
      if (results.begin(call) == results.end(call) && failed[call] == 0)
        rows.push_back(static_cast<RowId>(results.rows.size()));
      ends.push_back(static_cast<RowId>(rows.size()));
    }
    return {with_null_row(results.rows).select(std::move(rows)), std::move(ends)};
  }

  ProcedurePtr procedure_;
  Positions arguments_;
  bool keeps_empty_;
};

}  // namespace

ProcedurePtr lateral_procedure(ProcedurePtr procedure, Positions arguments, bool keeps_empty) {
  return std::make_shared<LateralProcedure>(std::move(procedure), std::move(arguments), keeps_empty);
}

Selection calls_of(const Portions& results) {
  Selection calls;
  for (RowId call = 0; call < results.ends.size(); ++call) calls.resize(results.ends[call], call);
  return calls;
}

Apply::Apply(Context& context, ProcedurePtr procedure, const std::vector<Fields>& inputs)
    : Operator(context, inputs[0]), procedure_(std::move(procedure)) {
  for (size_t port = 1; port < inputs.size(); ++port)
    others_.emplace_back(types_of(inputs[port]), Sameness::kIdentical);
}

void Apply::push(size_t port, const Batch& batch) {
  if (port > 0) {
    others_[port - 1].add(batch);
  } else if (others_.empty()) {
    std::vector<Portions> inputs(1);
    call(batch, inputs);
  } else {
    waiting_.hold(batch);
  }
}

void Apply::flush() {
  if (waiting_.empty()) return;
  std::vector<Portions> inputs(1);
  for (const RowBag& other : others_) inputs.push_back({copies_of(other.in_order()), {}});
  waiting_.drain([&](const Batch& rows) { call(rows, inputs); });
}

void Apply::call(const Batch& rows, std::vector<Portions>& inputs) {
  Batch plain = rows;
  plain.set_weights(nullptr);
  inputs[0] = {plain, row_range(1, rows.size())};
  Failures failures;
  const Portions results = procedure_->run(inputs, rows.size(), failures);
  reject(rows, failures);
  Batch weighted = rows.project({}).select(calls_of(results));
  weighted.add(results.rows);
  emit(weighted);
}

void Apply::persist(Archive& archive) {
  archive(waiting_);
  for (RowBag& other : others_) archive(other);
}

}  // namespace dsms::engine
