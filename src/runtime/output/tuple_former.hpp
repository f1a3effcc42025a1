// Lays a batch's rows out as heap tuples. Going through Datums would cost an allocation and two copies for most values.
#pragma once

#include "engine/data/batch.hpp"
#include "pg/postgres.hpp"

extern "C" {
#include <access/htup.h>
#include <access/tupdesc.h>
#include <utils/relcache.h>
}

namespace dsms::runtime {

class TupleFormer {
 public:
  // Whether the table is a heap, and has only columns whose values lie in such a batch as they do in a tuple.
  static bool suits(Relation table, const engine::Batch& rows);

  // The batch must outlive it, and none of its columns may be gathered meanwhile.
  TupleFormer(TupleDesc columns, const engine::Batch& rows);

  size_t most_bytes(size_t row) const;
  // There must be room for `most_bytes`. Returns the length.
  size_t form(size_t row, HeapTupleHeader header) const;
  // It may raise an error, so it belongs inside `pg::call`.
  HeapTuple form(size_t row, MemoryContext memory) const;

 private:
  struct Attribute {
    const engine::Column* values;
    const engine::RowId* places;  // of the rows in those, or nullptr
    int16 length;
    uint8_t alignment;
    bool may_be_short;  // a value of variable length may have a header of one byte

    size_t place_of(size_t row) const { return places != nullptr ? places[row] : row; }
    bool is_null(size_t row) const { return values->is_null(place_of(row)); }
  };

  static char* put_header(const Attribute& attribute, char* place, size_t length);
  static char* put(const Attribute& attribute, char* place, size_t row);

  std::vector<Attribute> attributes_;
  std::vector<Attribute> nullable_;
  std::vector<Attribute> strings_;
  size_t most_bytes_;  // of a tuple, without its strings
};

}  // namespace dsms::runtime
