#pragma once

#include <span>
#include <vector>

#include "engine/data/column.hpp"

namespace dsms::engine {

class PackedColumn;

using Weight = int64_t;
using Selection = Vector<RowId>;
using Positions = std::vector<size_t>;

// Rows as immutable, shared columns, so a copy is cheap. Each row has a weight: how many copies of it come or,
// below zero, go. A selection is applied to a column only when something reads that column.
class Batch {
 public:
  Batch() = default;
  explicit Batch(size_t size) : size_(size) {}

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  size_t width() const { return slots_.size(); }
  size_t bytes() const;

  // A column may have more values than the batch has rows.
  const ColumnPtr& shared_column(size_t position) const { return slots_[position].dense(); }
  const Column& column(size_t position) const { return *shared_column(position); }
  // A column as it lies, and the rows' places in it: nullptr if they are its first. Valid until it is gathered.
  std::pair<const Column*, const RowId*> ungathered(size_t position) const;
  Storage storage(size_t position) const { return slots_[position].storage(); }
  // Copies a column's values, without gathering them first.
  void append_to(Column& column, size_t position) const;
  void append_to(Column& column, size_t position, RowIds rows) const;
  void add(ColumnPtr column) { slots_.push_back({std::move(column)}); }
  void add(const Batch& other, size_t position) { slots_.push_back(other.slots_[position]); }
  void add(const Batch& other) { slots_.insert(slots_.end(), other.slots_.begin(), other.slots_.end()); }

  // nullptr if every weight is 1.
  const Weight* weights() const { return weights_.column ? weights_.dense()->values<Weight>() : nullptr; }
  Weight weight(size_t row) const { return weights_.column ? weights()[row] : 1; }
  void set_weights(ColumnPtr weights) { weights_ = {std::move(weights)}; }
  void set_weights(std::span<const Weight> weights);

  Batch select(Selection rows) const;
  Batch slice(size_t first, size_t count) const;
  Batch project(const Positions& positions) const;
  Batch negated() const;

  // Gives each column a packed form beside its usual one, unless it has one.
  void pack();
  // The rows with only that form, which holds nothing else alive. All copies of a batch that was packed share it.
  Batch packed() const;

  void persist(Archive& archive);

 private:
  struct Slot {
    mutable ColumnPtr column{};  // nullptr until `packed` is read
    mutable std::shared_ptr<const Selection> pending{};
    mutable std::shared_ptr<const PackedColumn> packed{};  // `pending` applies to this too

    Storage storage() const;
    const ColumnPtr& dense() const {
      if (pending || !column) gather();
      return column;
    }
    void gather() const;
    void append_to(Column& target, RowIds rows) const;
  };

  size_t size_ = 0;
  std::vector<Slot> slots_;
  Slot weights_;
};

// Copies rows into one batch that holds nothing else alive. The rows must have no weights.
class BatchBuilder {
 public:
  size_t size() const { return size_; }
  void append(const Batch& batch);
  void append(const Batch& batch, RowIds rows);
  // The rows so far. They stay valid as more are appended, but pointers to their values do not.
  Batch view() const;
  Batch finish();
  void persist(Archive& archive);

 private:
  void make_columns(const Batch& like);

  size_t size_ = 0;
  std::vector<std::shared_ptr<Column>> columns_;
};

Selection row_range(size_t first, size_t count);
Positions all_positions(size_t width);

// In the canonical order of these columns. Rows that tie keep their order.
Batch sorted(const Batch& batch, const Positions& keys);

// The rows, of the first `count`, for which `test(row)` holds. Free of branches.
template <typename Test>
Selection rows_where(size_t count, Test test) {
  Selection rows(count);
  size_t kept = 0;
  for (size_t row = 0; row < count; ++row) {
    rows[kept] = static_cast<RowId>(row);
    kept += test(row) ? 1 : 0;
  }
  rows.resize(kept);
  return rows;
}

// Calls `function(weight_of)`. It is compiled twice, so that the loop for a stream reads no weights.
template <typename Function>
void with_weights(const Weight* weights, Function&& function) {
  if (weights == nullptr) {
    function([](size_t) { return Weight{1}; });
  } else {
    function([weights](size_t row) { return weights[row]; });
  }
}

}  // namespace dsms::engine
