#include "runtime/output/instant_index.hpp"

#include "pg/guard.hpp"
#include "pg/version.hpp"

extern "C" {
#include <access/generic_xlog.h>
#include <access/nbtree.h>
#include <catalog/pg_am_d.h>
#include <utils/fmgroids.h>
#include <utils/rel.h>
}

namespace dsms::runtime {

namespace {

using Entries = std::span<const IndexEntry>;

// Fewer are not worth a page's difference in the WAL.
constexpr size_t kFewestInBulk = 16;
// Well below the largest tuple that a btree allows.
constexpr size_t kLongestList = 200;
constexpr size_t kKeyBytes = MAXALIGN(sizeof(IndexTupleData) + sizeof(engine::Time));

bool is_before(IndexEntry left, IndexEntry right) {
  return left.instant != right.instant ? left.instant < right.instant : ItemPointerCompare(&left.row, &right.row) < 0;
}

// Nothing unless the page is the last leaf, and ends with an entry that is not NULL.
std::optional<IndexEntry> last_entry(Relation index, Page page) {
  const BTPageOpaque links = BTPageGetOpaque(page);
  const OffsetNumber last = PageGetMaxOffsetNumber(page);
  if (!P_ISLEAF(links) || !P_RIGHTMOST(links) || P_IGNORE(links) || last < P_FIRSTDATAKEY(links)) return std::nullopt;
  const auto tuple = reinterpret_cast<IndexTuple>(PageGetItem(page, PageGetItemId(page, last)));
  bool is_null = false;
  const Datum instant = index_getattr(tuple, 1, RelationGetDescr(index), &is_null);
  return is_null ? std::nullopt : std::optional(IndexEntry{DatumGetInt64(instant), *BTreeTupleGetMaxHeapTID(tuple)});
}

// Adds the leading entries that have one instant, follow `last` and fit. Returns how many.
size_t add_list(Relation index, Page page, IndexEntry last, Entries entries) {
  const size_t room = MAXALIGN_DOWN(PageGetFreeSpace(page));
  if (room < kKeyBytes) return 0;
  const size_t most =
      std::min({entries.size(), kLongestList, std::max<size_t>((room - kKeyBytes) / sizeof(ItemPointerData), 1)});
  std::array<ItemPointerData, kLongestList> rows;
  size_t count = 0;
  for (; count < most && entries[count].instant == entries[0].instant && is_before(last, entries[count]); ++count) {
    last = entries[count];
    rows[count] = last.row;
  }
  if (count == 0) return 0;
  Datum instant = Int64GetDatum(last.instant);
  bool is_null = false;
  IndexTuple tuple = _bt_form_posting(index_form_tuple(RelationGetDescr(index), &instant, &is_null), rows.data(),
                                      static_cast<int>(count));
  const OffsetNumber place =
      PageAddItem(page, reinterpret_cast<Item>(tuple), IndexTupleSize(tuple), InvalidOffsetNumber, false, false);
  return place == InvalidOffsetNumber ? 0 : count;
}

// Returns how many of the entries it has added to the last leaf. It never splits a page.
size_t fill_last_leaf(Relation index, Entries entries) {
  const Buffer buffer = pg::last_leaf(index);
  if (!BufferIsValid(buffer)) return 0;
  _bt_unlockbuf(index, buffer);
  _bt_lockbuf(index, buffer, BT_WRITE);
  GenericXLogState* change = GenericXLogStart(index);
  Page page = GenericXLogRegisterBuffer(change, buffer, 0);
  size_t added = 0;
  for (std::optional<IndexEntry> last = last_entry(index, page); last && added < entries.size();
       last = entries[added - 1]) {
    const size_t count = add_list(index, page, *last, entries.subspan(added));
    if (count == 0) break;
    added += count;
  }
  if (added > 0) {
    GenericXLogFinish(change);
  } else {
    GenericXLogAbort(change);
  }
  _bt_relbuf(index, buffer);
  return added;
}

}  // namespace

bool is_instant_index(Relation index, const IndexInfo& info) {
  if (index->rd_rel->relam != BTREE_AM_OID || info.ii_NumIndexAttrs != 1 || info.ii_IndexAttrNumbers[0] != 1 ||
      info.ii_Unique || info.ii_ExclusionOps != nullptr || info.ii_Predicate != NIL || !index->rd_index->indisvalid ||
      index->rd_indoption[0] != 0) {
    return false;
  }
  return pg::call([&] {
    bool sorts_by_row = false;
    bool allows_lists = false;
    _bt_metaversion(index, &sorts_by_row, &allows_lists);
    return sorts_by_row && allows_lists && index_getprocid(index, 1, BTORDER_PROC) == F_TIMESTAMPTZ_CMP;
  });
}

void add_to_instant_index(Relation table, Relation index, IndexInfo* info, Entries entries) {
  // The btree's own insertion makes room on a full page, and takes entries that belong further back.
  size_t one_by_one = 1;
  while (!entries.empty()) {
    const size_t added = entries.size() >= kFewestInBulk ? fill_last_leaf(index, entries) : 0;
    entries = entries.subspan(added);
    one_by_one = std::min(added > 0 ? 1 : 2 * one_by_one, entries.size());
    for (IndexEntry entry : entries.first(one_by_one)) {
      Datum instant = Int64GetDatum(entry.instant);
      bool is_null = false;
      index_insert(index, &instant, &is_null, &entry.row, table, UNIQUE_CHECK_NO, false, info);
    }
    entries = entries.subspan(one_by_one);
  }
}

}  // namespace dsms::runtime
