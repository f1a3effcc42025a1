#pragma once

#include "engine/data/column.hpp"

namespace dsms::engine {

// A column in fewer bytes, for rows that are kept long and read seldom. Any one row can still be read directly.
// An integer is kept as its distance from the lowest, and an IPv4 host as four bytes. Other values stay as they are.
class PackedColumn {
 public:
  PackedColumn() = default;
  PackedColumn(const Column& source, size_t count);

  Storage storage() const { return plain_->storage(); }
  size_t bytes() const { return codes_.capacity() + nulls_.capacity() + plain_->bytes(); }

  void append_to(Column& column) const;
  void append_to(Column& column, RowIds rows) const;

  void persist(Archive& archive);

 private:
  template <typename T>
  void pack_integers(const T* values);
  void pack_addresses(const Inet* values);
  template <typename RowOf>
  void unpack(Column& column, size_t count, RowOf row_of) const;

  size_t size_ = 0;
  uint8_t code_width_ = 0;  // 0 if all values are in `plain_`
  int64_t lowest_ = 0;
  Buffer codes_;
  Vector<Bool> nulls_;             // of the codes; empty if none is NULL
  std::shared_ptr<Column> plain_;  // the values that no code can hold
};

}  // namespace dsms::engine
