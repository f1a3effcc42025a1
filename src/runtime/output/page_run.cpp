#include "runtime/output/page_run.hpp"

#include <array>

#include "pg/version.hpp"

extern "C" {
#include <access/heapam_xlog.h>
#include <access/heaptoast.h>
#include <access/xact.h>
#include <access/xlog.h>
#include <access/xloginsert.h>
#include <catalog/catalog.h>
#include <pgstat.h>
#include <storage/bufmgr.h>
#include <storage/freespace.h>
#include <storage/lmgr.h>
#include <storage/proc.h>
#include <storage/smgr.h>
#include <utils/rel.h>
}

namespace dsms::runtime {

namespace {

// Each run waits once for the WAL to reach the disk.
constexpr size_t kMostPagesInRun = 1024;

// A process has one run at a time. Pages are aligned as direct I/O needs them.
alignas(4096) std::array<std::array<char, BLCKSZ>, kMostPagesInRun> run_pages;
// The last page's rows, as the WAL has them.
alignas(MAXIMUM_ALIGNOF) std::array<char, BLCKSZ> logged_rows;

}  // namespace

bool PageRun::suits(Relation table) {
  return RelationNeedsWAL(table) && !RelationIsAccessibleInLogicalDecoding(table) &&
         GetPageWithFreeSpace(table, BLCKSZ / 4) == InvalidBlockNumber;
}

bool PageRun::takes(size_t tuple_bytes) { return tuple_bytes <= TOAST_TUPLE_THRESHOLD; }

PageRun::~PageRun() { MyProc->delayChkptFlags &= ~DELAY_CHKPT_START; }

Page PageRun::page(size_t number) { return run_pages[number].data(); }

void PageRun::start() {
  transaction_ = GetCurrentTransactionId();
  kept_free_ = RelationGetTargetPageFreeSpace(table_, HEAP_DEFAULT_FILLFACTOR);
  LockRelationForExtension(table_, ExclusiveLock);
  first_block_ = RelationGetNumberOfBlocks(table_);
  // A checkpoint that began after a page was logged, and ended before it was written, would lose it.
  MyProc->delayChkptFlags |= DELAY_CHKPT_START;
}

void PageRun::turn_page() {
  if (page_count_ == kMostPagesInRun) write();
  page_count_ == 0 ? start() : log_last_page();
  PageInit(page(page_count_++), BLCKSZ, 0);
}

ItemPointerData PageRun::add(const TupleFormer& former, size_t row) {
  alignas(MAXIMUM_ALIGNOF) std::array<char, TOAST_TUPLE_THRESHOLD> bytes;
  const auto tuple = reinterpret_cast<HeapTupleHeader>(bytes.data());
  const size_t length = former.form(row, tuple);
  if (page_count_ == 0 || PageGetFreeSpace(page(page_count_ - 1)) < MAXALIGN(length) + kept_free_) turn_page();
  tuple->t_infomask |= HEAP_XMAX_INVALID;
  HeapTupleHeaderSetXmin(tuple, transaction_);
  HeapTupleHeaderSetCmin(tuple, command_);
  ItemPointerSet(&tuple->t_ctid, first_block_ + page_count_ - 1, ++rows_on_page_);
  if (PageAddItem(page(page_count_ - 1), bytes.data(), length, InvalidOffsetNumber, false, true) != rows_on_page_)
    elog(ERROR, "could not add a row to a new page of \"%s\"", RelationGetRelationName(table_));

  const xl_multi_insert_tuple heading{static_cast<uint16>(length - SizeofHeapTupleHeader), tuple->t_infomask2,
                                      tuple->t_infomask, tuple->t_hoff};
  char* const logged = logged_rows.data() + SHORTALIGN(logged_bytes_);
  std::memcpy(logged, &heading, SizeOfMultiInsertTuple);
  std::memcpy(logged + SizeOfMultiInsertTuple, bytes.data() + SizeofHeapTupleHeader, heading.datalen);
  logged_bytes_ = logged + SizeOfMultiInsertTuple + heading.datalen - logged_rows.data();
  return tuple->t_ctid;
}

// The record makes the page from nothing, so it needs no image of it.
void PageRun::log_last_page() {
  const Page last = page(page_count_ - 1);
  const int decodable = RelationIsLogicallyLogged(table_) ? XLH_INSERT_CONTAINS_NEW_TUPLE : 0;
  xl_heap_multi_insert record{};
  record.flags = XLH_INSERT_LAST_IN_MULTI | decodable;
  record.ntuples = std::exchange(rows_on_page_, 0);
  XLogBeginInsert();
  XLogRegisterData(reinterpret_cast<char*>(&record), SizeOfHeapMultiInsert);
  XLogRegisterBlock(0, pg::file_locator(table_), MAIN_FORKNUM, first_block_ + page_count_ - 1, last,
                    REGBUF_WILL_INIT | REGBUF_STANDARD | REGBUF_KEEP_DATA);
  XLogRegisterBufData(0, logged_rows.data(), std::exchange(logged_bytes_, 0));
  XLogSetRecordFlags(XLOG_INCLUDE_ORIGIN);
  // PageSetLSN may be a macro that reads its argument twice.
  const XLogRecPtr end = XLogInsert(RM_HEAP2_ID, XLOG_HEAP2_MULTI_INSERT | XLOG_HEAP_INIT_PAGE);
  PageSetLSN(last, end);
  pgstat_count_heap_insert(table_, record.ntuples);
}

void PageRun::write() {
  if (page_count_ == 0) return;
  log_last_page();
  XLogFlush(PageGetLSN(page(page_count_ - 1)));
  for (size_t number = 0; number < page_count_; ++number) {
    PageSetChecksumInplace(page(number), first_block_ + number);
    smgrextend(RelationGetSmgr(table_), MAIN_FORKNUM, first_block_ + number, page(number), false);
  }
  page_count_ = 0;
  MyProc->delayChkptFlags &= ~DELAY_CHKPT_START;
  UnlockRelationForExtension(table_, ExclusiveLock);
}

// A standby would otherwise keep their rows, which no vacuum here can see, until their transaction's fate is forgotten.
// The pages that were written may be in use by now, but the lock still keeps others from the rest.
void PageRun::cancel() {
  if (page_count_ == 0) return;
  PageInit(page(0), BLCKSZ, 0);
  for (BlockNumber block = RelationGetNumberOfBlocks(table_); block < first_block_ + page_count_; ++block)
    log_newpage(pg::file_locator(table_), MAIN_FORKNUM, block, page(0), true);
}

}  // namespace dsms::runtime
