#include "runtime/queries/table_mirror.hpp"

#include "pg/guard.hpp"
#include "pg/values.hpp"
#include "runtime/input/table_scan.hpp"
#include "runtime/plan_shape.hpp"

extern "C" {
#include <storage/itemptr.h>
}

namespace dsms::runtime {

namespace {

using engine::Batch;

engine::Types types_of(const std::vector<Chunk::Attribute>& columns) {
  engine::Types types;
  for (const Chunk::Attribute& column : columns) types.push_back({pg::Converter(column.type).storage()});
  return types;
}

}  // namespace

TableMirror::TableMirror(const plan::Input& input)
    : table_(input.source.relation),
      numbers_(input.columns),
      columns_(attributes_of(input)),
      types_(types_of(columns_)),
      rows_(types_, engine::Sameness::kIdentical) {}

Batch TableMirror::columns_of(const Chunk& chunk) const {
  if (std::optional<Batch> rows = chunk.project(columns_)) return *rows;
  throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  fmt::format("a change to \"{}\" lacks a column that the query reads", pg::name_of(table_)));
}

void TableMirror::change(const Chunk& chunk, const engine::BatchConsumer& consumer) {
  if (already_seen_ > 0) {
    --already_seen_;
    return;
  }
  const Batch rows = columns_of(chunk);
  rows_.add(rows);
  consumer(rows);
}

bool TableMirror::reload(const Epoch& epoch, const Inbox& inbox, const engine::BatchConsumer& consumer) {
  if (already_seen_ > 0) {
    --already_seen_;
    return true;
  }
  engine::RowBag difference(types_, engine::Sameness::kIdentical);
  const bool was_read = pg::try_without_waiting([&] {
    scan_table_tree(table_, numbers_, epoch.snapshot,
                    [&](const Batch& rows, auto /*addresses*/) { difference.add(rows); });
  });
  if (!was_read) return false;

  // The snapshot shows changes that are still to come. They are undone, unless another reload hides some.
  std::vector<std::shared_ptr<const Chunk>> later;
  inbox.for_each([&](const Event& event) {
    if (event.source == table_ && &event != &inbox.front()) later.push_back(event.chunk);
  });
  for (const Record& record : epoch.unapplied) {
    if (record.relation != table_ || !record.is_about_table()) continue;
    later.push_back(record.kind == RecordKind::kTableChange ? std::make_shared<const Chunk>(record.chunk()) : nullptr);
  }
  if (std::ranges::all_of(later, [&](const auto& chunk) { return chunk && chunk->project(columns_); })) {
    for (const auto& chunk : later) difference.add(columns_of(*chunk).negated());
  } else {
    already_seen_ = later.size();
  }

  rows_.scan([&](const Batch& rows) { difference.add(rows.negated()); });
  difference.scan([&](const Batch& rows) {
    rows_.add(rows);
    consumer(rows);
  });
  return true;
}

}  // namespace dsms::runtime
