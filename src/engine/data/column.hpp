#pragma once

#include <memory>
#include <span>

#include "engine/data/memory.hpp"
#include "engine/data/type.hpp"

namespace dsms::engine {

class Archive;

using RowId = uint32_t;
using RowIds = std::span<const RowId>;
constexpr RowId kNoRow = ~RowId{0};

// Values of one storage type. A NULL's value is all zero bits, so sums and hashes need no test for it.
class Column {
 public:
  // The values are not initialised, and none is NULL.
  Column(Storage storage, size_t size);

  Storage storage() const { return storage_; }
  size_t size() const { return size_; }
  size_t bytes() const;

  template <typename T>
  T* values() {
    return reinterpret_cast<T*>(values_.data());
  }
  template <typename T>
  const T* values() const {
    return reinterpret_cast<const T*>(values_.data());
  }
  const void* address(size_t row) const { return values_.data() + row * width_; }

  // One flag for each row, or nullptr, which means that no row is NULL.
  const Bool* nulls() const { return reinterpret_cast<const Bool*>(nulls_.data()); }
  Bool* writable_nulls();
  bool is_null(size_t row) const { return nulls() != nullptr && nulls()[row] != 0; }
  void set_null(size_t row);

  // Bytes are copied into the column.
  template <typename T>
  void set(size_t row, const T& value) {
    if constexpr (std::is_same_v<T, Bytes>) {
      values<Bytes>()[row] = keep(value);
    } else {
      values<T>()[row] = value;
    }
  }

  // New values are not initialised, and not NULL.
  void resize(size_t size);
  void append(const Column& source, size_t count);
  void append(const Column& source, RowIds rows);

  void save(Archive& archive, size_t count) const;
  static std::shared_ptr<Column> restore(Archive& archive, size_t count);

 private:
  template <typename RowOf>
  void append_rows(const Column& source, size_t count, RowOf row_of);
  Bytes keep(Bytes value);

  Storage storage_;
  size_t width_;
  size_t size_;
  Buffer values_;
  Buffer nulls_;
  Vector<Buffer> arena_;
  size_t arena_used_ = 0;  // of the last buffer
};

using ColumnPtr = std::shared_ptr<const Column>;

std::shared_ptr<Column> make_column(Storage storage, size_t size);
std::shared_ptr<Column> null_column(Storage storage, size_t size);

template <typename T>
std::shared_ptr<Column> filled_column(Storage storage, size_t size, const T& value) {
  auto column = make_column(storage, size);
  if (size > 0) column->set(0, value);
  T* values = column->values<T>();
  for (size_t row = 1; row < size; ++row) values[row] = values[0];
  return column;
}

// Below zero if row `left` comes first in the canonical order. NULLs come last.
int compare_canonically(const Column& column, size_t left, size_t right);

}  // namespace dsms::engine
