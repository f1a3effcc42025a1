#pragma once

#include "engine/data/archive.hpp"
#include "engine/data/batch.hpp"
#include "engine/data/time.hpp"
#include "pg/types.hpp"

namespace dsms::runtime {

// Rows of a stream, a table or a query, which say what columns they have. Each reader picks those that it wants.
struct Chunk {
  struct Attribute {
    int number = 0;  // or plan::kRowTime
    Oid type = InvalidOid;

    bool operator==(const Attribute&) const = default;
  };

  std::vector<Attribute> attributes;
  engine::Batch rows;

  std::optional<size_t> position_of(int number) const;
  // The values of a time column that it has.
  std::span<const engine::Time> times(int number) const;
  // Nothing if a column is missing, or has another type.
  std::optional<engine::Batch> project(const std::vector<Attribute>& wanted) const;
  Chunk select(engine::Selection selection) const { return {attributes, rows.select(std::move(selection))}; }

  void persist(engine::Archive& archive) { archive(attributes, rows); }
};

// Makes chunks of PostgreSQL's rows.
class ChunkBuilder {
 public:
  explicit ChunkBuilder(std::vector<Chunk::Attribute> attributes);

  const std::vector<Chunk::Attribute>& attributes() const { return attributes_; }
  size_t size() const { return size_; }
  bool full() const { return size_ >= kMostRows || variable_bytes_ >= kMostBytes; }
  bool has_weights() const { return !weights_.empty(); }
  const engine::Column& column(size_t position) const { return *columns_[position]; }

  // Attribute i is `values[places[i]]`. It may raise an error, so it belongs inside `pg::call`.
  void add(const Datum* values, const bool* nulls, const std::vector<int>& places, engine::Weight weight = 1);
  // Or value by value: `begin_row`, then each column's value at `size()`, and `end_row` with about how many bytes
  // were not given to `store`.
  void begin_row() {
    if (size_ == capacity_) grow();
  }
  engine::Column& column(size_t position) { return *columns_[position]; }
  void store(size_t position, Datum value, bool is_null);
  void end_row(size_t bytes) {
    variable_bytes_ += bytes;
    ++size_;
  }
  // The value must not be NULL. As for `add`, it belongs inside `pg::call`.
  Datum load(size_t position, size_t row) const { return converters_[position].load(*columns_[position], row); }

  Chunk finish();
  // Valid until the builder is next changed.
  Chunk view() const;
  // Starts again, in the same memory where it can.
  void clear();

 private:
  static constexpr size_t kMostRows = 2048;
  static constexpr size_t kMostBytes = size_t{1} << 20;

  void grow();

  std::vector<Chunk::Attribute> attributes_;
  std::vector<pg::Converter> converters_;
  std::vector<std::shared_ptr<engine::Column>> columns_;
  std::vector<engine::Weight> weights_;
  size_t size_ = 0;
  size_t capacity_ = 0;
  size_t variable_bytes_ = 0;
};

// Turns a batch's rows into Datums.
class RowLoader {
 public:
  explicit RowLoader(const std::vector<Oid>& types) : converters_(types.begin(), types.end()) {}

  // It may raise an error, so it belongs inside `pg::call`. Values are allocated in the current memory context.
  void load(const engine::Batch& batch, size_t row, Datum* values, bool* nulls) const;

 private:
  std::vector<pg::Converter> converters_;
};

}  // namespace dsms::runtime
