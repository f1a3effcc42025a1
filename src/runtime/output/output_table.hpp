// An output table that is open for writing. After an error, only a rollback may follow.
#pragma once

#include "runtime/chunk.hpp"

extern "C" {
#include <nodes/execnodes.h>
}

namespace dsms::runtime {

class OutputTable {
 public:
  // Checks that its leading columns still have these types.
  OutputTable(Oid relation, const std::vector<Oid>& types);

  Relation relation() const { return relation_; }
  // Whether it has nothing that only the executor could honour, such as a trigger, a constraint or a column more.
  bool is_plain() const;

  // For a plain table. Where the rows go is added to `addresses`, if that is given.
  void insert_in_bulk(const std::vector<engine::Batch>& batches, std::vector<ItemPointerData>* addresses = nullptr);
  // For any table: an INSERT statement.
  void insert_by_statement(const std::vector<engine::Batch>& batches);
  // These fire row triggers, but not statement triggers.
  std::vector<ItemPointerData> insert_rows(const std::vector<engine::Batch>& batches);
  void delete_row(ItemPointerData address);

  void close();

 private:
  // As `is_plain`, but it may have triggers that no inserted row fires by itself.
  bool has_plain_rows() const;
  bool has_only_instant_index() const;
  bool deserve_new_pages(const std::vector<engine::Batch>& batches) const;
  // With `appends`, the rows come in order of instant, and the table has only the index on that.
  void insert_on_new_pages(const std::vector<engine::Batch>& batches, bool appends,
                           std::vector<ItemPointerData>* addresses);
  void insert_through_buffers(const std::vector<engine::Batch>& batches, bool appends,
                              std::vector<ItemPointerData>* addresses);
  void fill(TupleTableSlot* slot, const engine::Batch& rows, size_t row) const;
  // At least so many slots.
  TupleTableSlot** slots(size_t count, bool for_tuples = false);

  size_t width_;
  size_t deleted_ = 0;
  RowLoader loader_;
  Relation relation_;
  TupleDesc columns_ = nullptr;  // a copy, which slots need not pin
  EState* executor_ = nullptr;
  ResultRelInfo* target_ = nullptr;
  EPQState recheck_{};
  std::vector<TupleTableSlot*> slots_;
  std::vector<TupleTableSlot*> tuple_slots_;  // these take whole tuples
};

}  // namespace dsms::runtime
