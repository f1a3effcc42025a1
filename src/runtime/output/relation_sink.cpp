// Keeps a table equal to a relation. For each distinct row it knows how many copies there should be, and where the
// table's copies are, so only net changes are written.
#include <map>
#include <numeric>

#include "engine/data/tuning.hpp"
#include "engine/expression/fields.hpp"
#include "pg/guard.hpp"
#include "runtime/input/table_scan.hpp"
#include "runtime/output/output_table.hpp"
#include "runtime/output/sink.hpp"

extern "C" {
#include <utils/rel.h>
#include <utils/snapmgr.h>
}

namespace dsms::runtime {

namespace {

using engine::Batch;
using engine::RowId;
using engine::Selection;

// Rows are gathered for the table until they have so many bytes.
constexpr size_t kBytesInsertedTogether = size_t{4} << 20;

class RelationSink final : public Sink {
 public:
  explicit RelationSink(const engine::Fields& fields)
      : values_(fields.size()), rows_(types_of(fields), engine::Sameness::kIdentical) {
    for (const engine::Field& field : fields) types_.push_back(field.type.sql.oid);
    std::iota(values_.begin(), values_.end(), 1);
  }

  void add(uint64_t /*run*/, const Batch& rows) override {
    const Selection ids = find_or_insert(rows.project(values_));
    for (size_t row = 0; row < ids.size(); ++row) touch(ids[row]).wanted += rows.weight(row);
  }

  void start_over() override {
    for (const RowId id : rows_.ids()) touch(id).wanted = 0;
    // The table may hold rows that this sink has never seen.
    must_look_ = true;
  }

  void scan(const engine::BatchConsumer& consumer) override {
    const Selection ids = engine::rows_where(copies_.size(), [&](size_t id) { return copies_[id].wanted > 0; });
    engine::in_batches(ids.size(), [&](size_t first, size_t count) {
      consumer(weighted(engine::RowIds(ids).subspan(first, count), [](const Copies& copies) { return copies.wanted; }));
    });
  }

  bool has_unwritten() const override { return must_look_ || !touched_.empty(); }
  // Waiting costs no more than the relation's size, which counts as the query's memory.
  size_t unwritten_bytes() const override { return 0; }

  void write(const pg::QueryEntry& query, Progress& progress) override {
    OutputTable table(query.output, types_);
    // VACUUM FULL and CLUSTER move the rows to a new file. A write that fails leaves the addresses in doubt.
    const Oid file = table.relation()->rd_rel->relfilenode;
    if (std::exchange(file_, InvalidOid) != file) find_addresses(table);
    next_file_ = file;
    delete_surplus(table);
    progress.rows_written += insert_missing(table);
    table.close();
  }

  void confirm() override {
    for (const RowId id : touched_) {
      copies_[id].touched = false;
      if (copies_[id].wanted == 0) rows_.erase(id);
    }
    touched_.clear();
    must_look_ = false;
    file_ = next_file_;
  }

  void persist(engine::Archive& archive) override {
    std::vector<Batch> contents;
    scan([&](const Batch& rows) { contents.push_back(rows); });
    archive(contents);
    if (!archive.restoring()) return;
    for (const Batch& rows : contents) {
      const Selection ids = find_or_insert(rows);
      for (size_t row = 0; row < ids.size(); ++row) touch(ids[row]).wanted = rows.weight(row);
    }
  }

 private:
  struct Copies {
    engine::Weight wanted = 0;
    engine::Weight stored = 0;
    ItemPointerData address{};  // of the first that is stored
    bool touched = false;

    engine::Weight missing() const { return wanted - stored; }
  };
  using Further = std::pair<const RowId, engine::Vector<ItemPointerData>>;

  void add_address(RowId id, ItemPointerData address) {
    if (copies_[id].stored++ == 0) {
      copies_[id].address = address;
    } else {
      further_[id].push_back(address);
    }
  }

  ItemPointerData take_address(RowId id) {
    if (--copies_[id].stored == 0) return copies_[id].address;
    const auto further = further_.find(id);
    const ItemPointerData address = further->second.back();
    further->second.pop_back();
    if (further->second.empty()) further_.erase(further);
    return address;
  }

  Selection find_or_insert(const Batch& rows) {
    Selection ids = rows_.find_or_insert(rows);
    copies_.resize(rows_.id_limit());
    return ids;
  }

  Copies& touch(RowId id) {
    if (!std::exchange(copies_[id].touched, true)) touched_.push_back(id);
    return copies_[id];
  }

  template <typename WeightOf>
  Batch weighted(engine::RowIds ids, WeightOf weight_of) const {
    engine::Vector<engine::Weight> weights;
    for (const RowId id : ids) weights.push_back(weight_of(copies_[id]));
    Batch rows = rows_.gather(ids);
    rows.set_weights(weights);
    return rows;
  }

  void find_addresses(const OutputTable& table) {
    for (const RowId id : rows_.ids()) touch(id).stored = 0;
    further_.clear();
    const ColumnMap columns(RelationGetRelid(table.relation()), {values_.begin(), values_.end()}, table.relation());
    scan_table(table.relation(), columns, GetActiveSnapshot(),
               [&](const Batch& rows, std::span<const ItemPointerData> at) {
                 const Selection ids = find_or_insert(rows);
                 for (size_t row = 0; row < ids.size(); ++row) {
                   touch(ids[row]);
                   add_address(ids[row], at[row]);
                 }
               });
  }

  // In the table's order, so that each page is fetched once.
  void delete_surplus(OutputTable& table) {
    std::vector<ItemPointerData> surplus;
    for (const RowId id : touched_) {
      while (copies_[id].missing() < 0 && copies_[id].stored > 0) surplus.push_back(take_address(id));
    }
    std::ranges::sort(surplus, {}, [](const ItemPointerData& at) { return ItemPointerGetBlockNumberNoCheck(&at); });
    for (const ItemPointerData address : surplus) table.delete_row(address);
  }

  int64_t insert_missing(OutputTable& table) {
    Selection ids;
    std::ranges::copy_if(touched_, std::back_inserter(ids), [&](RowId id) { return copies_[id].missing() > 0; });
    std::vector<Batch> gathered;
    size_t bytes = 0;
    int64_t inserted = 0;
    auto next = ids.begin();
    const auto insert = [&] {
      for (const ItemPointerData address : table.insert_rows(std::exchange(gathered, {}))) {
        if (!ItemPointerIsValid(&address)) {
          throw pg::Error(ERRCODE_TRIGGERED_ACTION_EXCEPTION, "a trigger kept a row out of the table of a relation");
        }
        if (copies_[*next].missing() == 0) ++next;
        add_address(*next, address);
        ++inserted;
      }
      bytes = 0;
    };
    engine::in_batches(ids, [&](engine::RowIds part) {
      engine::expand(weighted(part, [](const Copies& copies) { return copies.missing(); }), [&](const Batch& rows) {
        gathered.push_back(rows);
        if ((bytes += rows.bytes()) >= kBytesInsertedTogether) insert();
      });
    });
    insert();
    return inserted;
  }

  std::vector<Oid> types_;
  engine::Positions values_;  // of the select list, after the instant
  engine::RowTable rows_;
  engine::Vector<Copies> copies_;
  std::map<RowId, Further::second_type, std::less<>, engine::Allocator<Further>>
      further_;  // the other copies' addresses
  Selection touched_;
  bool must_look_ = false;
  Oid file_ = InvalidOid;  // in which the addresses hold
  Oid next_file_ = InvalidOid;
};

}  // namespace

std::unique_ptr<Sink> make_relation_sink(const engine::Fields& fields) {
  return std::make_unique<RelationSink>(fields);
}

}  // namespace dsms::runtime
