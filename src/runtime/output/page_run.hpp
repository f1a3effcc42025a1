// Adds whole pages to the end of a heap table. They are filled in private memory, logged as COPY logs them, and written
// to the file once. Through shared buffers each would be written twice, first as zeros.
#pragma once

#include "runtime/output/tuple_former.hpp"

extern "C" {
#include <access/transam.h>
#include <storage/bufpage.h>
}

namespace dsms::runtime {

// Its functions may raise errors, so they belong inside `pg::call`. After one, only `cancel` and a rollback
// may follow.
class PageRun {
 public:
  // Whether it is a logged table in which vacuum has left no room that should be used first.
  static bool suits(Relation table);
  // Longer rows may need TOAST.
  static bool takes(size_t tuple_bytes);

  PageRun(Relation table, CommandId command) : table_(table), command_(command) {}
  PageRun(const PageRun&) = delete;
  PageRun& operator=(const PageRun&) = delete;
  ~PageRun();

  // Returns where the row will be. Until `write`, nothing may take a lock, or refer to that place.
  ItemPointerData add(const TupleFormer& former, size_t row);
  void write();
  // Logs as empty the pages that have been logged but not written, as when the disk is full.
  void cancel();

 private:
  static Page page(size_t number);
  void start();
  void turn_page();
  void log_last_page();

  Relation table_;
  CommandId command_;
  TransactionId transaction_ = InvalidTransactionId;
  size_t kept_free_ = 0;  // on each page, by the table's fillfactor
  BlockNumber first_block_ = InvalidBlockNumber;
  size_t page_count_ = 0;
  OffsetNumber rows_on_page_ = 0;
  size_t logged_bytes_ = 0;  // of the last page's rows
};

}  // namespace dsms::runtime
