#pragma once

#include "engine/state/row_store.hpp"

namespace dsms::engine {

// A set of rows: an open-addressed hash table over a RowStore, probed a batch at a time.
// Row numbers follow the order of insertion and erasure, never the hash, so results do not depend on its seed.
class RowTable {
 public:
  RowTable(const Types& types, Sameness sameness);

  const RowStore& store() const { return store_; }
  size_t size() const { return store_.size(); }
  size_t id_limit() const { return store_.id_limit(); }
  bool contains(RowId id) const { return store_.contains(id); }
  Selection ids() const { return store_.ids(); }
  Batch gather(RowIds ids) const { return store_.gather(ids); }

  // The number of each row of the batch, whose leading columns are read. `find` gives kNoRow for a missing row.
  Selection find(const Batch& batch);
  Selection find_or_insert(const Batch& batch);

  // For rows that are kept elsewhere. It is the same only within this process.
  Vector<uint32_t> hashes(const Batch& batch);
  // The places of those hashes that some row has.
  Selection known(std::span<const uint32_t> hashes) const;

  void erase(RowId id);
  // Keeps room for about as many rows as it had.
  void clear();

  void persist(Archive& archive);

 private:
  struct Slot {
    uint32_t hash = 0;
    RowId id = kNoRow;
  };

  template <bool Insert>
  Selection probe(const Batch& batch);
  template <size_t Words, bool Insert>
  void probe_block(size_t count, RowId* ids);
  template <typename Function>
  void in_blocks(const Batch& batch, Function function);
  template <size_t Words>
  uint32_t hash(const uint64_t* row) const;

  void place(Slot slot);
  void resize(size_t rows);

  RowStore store_;
  Vector<Slot> slots_;
  Vector<uint64_t> block_;
};

}  // namespace dsms::engine
