#include "engine/rollup/kept_aggregate.hpp"

#include "engine/state/row_lists.hpp"
#include "engine/state/row_store.hpp"

namespace dsms::engine {

namespace {

class KeptValues final : public Accumulator {
 public:
  KeptValues(ProcedurePtr procedure, const Type& argument) : procedure_(std::move(procedure)), values_({argument}) {}

  void grow(size_t limit) override {
    if (limit > lists_.size()) lists_.resize(limit);
  }

  void add(RowIds groups, const Column* values, const Weight* /*weights*/) override {
    Batch rows(groups.size());
    rows.add(ColumnPtr(ColumnPtr(), values));  // borrowed
    const Selection ids = values_.insert(rows);
    links_.grow(values_.id_limit());
    for (size_t row = 0; row < ids.size(); ++row) links_.append(lists_[groups[row]], ids[row]);
  }

  ColumnPtr result(RowIds groups, Failures& failures) override {
    Selection ids;
    Portions input;
    for (const RowId group : groups) {
      links_.collect(lists_[group], ids);
      input.ends.push_back(static_cast<RowId>(ids.size()));
    }
    input.rows = values_.gather(ids);
    return procedure_->run({&input, 1}, groups.size(), failures).first_values();
  }

  void reset(RowIds groups) override {
    Selection ids;
    for (const RowId group : groups) links_.collect(std::exchange(lists_[group], {}), ids);
    for (const RowId id : ids) values_.erase(id);
  }

  void clear() override {
    values_.clear();
    lists_.clear();
  }

  void persist(Archive& archive) override { archive(values_, links_, lists_); }

 private:
  ProcedurePtr procedure_;

  RowStore values_;
  RowLists links_;
  Vector<RowLists::List> lists_;
};

class KeptAggregate final : public AggregateFunction {
 public:
  KeptAggregate(ProcedurePtr procedure, Type argument, Type result)
      : procedure_(std::move(procedure)), argument_(std::move(argument)), result_(std::move(result)) {}

  Type result_type() const override { return result_; }
  std::string to_text(const std::string& argument) const override {
    return "General " + procedure_->text() + " of " + argument;
  }
  std::unique_ptr<Accumulator> make_accumulator(bool /*retracts*/) const override {
    return std::make_unique<KeptValues>(procedure_, argument_);
  }
  std::optional<Split> split() const override { return std::nullopt; }

 private:
  ProcedurePtr procedure_;
  Type argument_;
  Type result_;
};

}  // namespace

AggregateFunctionPtr kept_aggregate(ProcedurePtr procedure, const Type& argument, const Type& result) {
  return std::make_shared<KeptAggregate>(std::move(procedure), argument, result);
}

}  // namespace dsms::engine
