#pragma once

#include "engine/state/row_bag.hpp"
#include "plan/plan.hpp"
#include "runtime/input/event.hpp"
#include "runtime/queries/epoch.hpp"

namespace dsms::runtime {

// A stored table as a query has seen it so far. With it, a reload becomes a change, and a reset reads nothing.
class TableMirror {
 public:
  explicit TableMirror(const plan::Input& input);

  // Each passes on what has changed.
  void change(const Chunk& chunk, const engine::BatchConsumer& consumer);
  // The event at the front of the inbox is the reload. Returns false if the table cannot be read just now.
  bool reload(const Epoch& epoch, const Inbox& inbox, const engine::BatchConsumer& consumer);
  void scan(const engine::BatchConsumer& consumer) { rows_.scan(consumer); }

  void persist(engine::Archive& archive) { archive(rows_, already_seen_); }

 private:
  engine::Batch columns_of(const Chunk& chunk) const;

  Oid table_;
  std::vector<int> numbers_;
  std::vector<Chunk::Attribute> columns_;
  engine::Types types_;
  engine::RowBag rows_;
  size_t already_seen_ = 0;  // of the table's next events
};

}  // namespace dsms::runtime
