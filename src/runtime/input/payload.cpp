#include "runtime/input/payload.hpp"

#include <xxhash.h>

#include <array>

#include "engine/data/packed_column.hpp"
#include "runtime/format.hpp"

namespace dsms::runtime {

namespace {

using engine::Archive;
using engine::Storage;

constexpr size_t kFewestByColumn = 32;

// The heading is followed by a ColumnHeading for each column, and then by the rows. Or, by column, by where each part
// ends, and the parts: one for the number of rows and their weights, and one for each column.
struct PayloadHeading {
  uint16_t format = kFormat;
  uint16_t columns = 0;
  uint32_t rows_by_row = 0;

  static PayloadHeading of(std::string_view payload) { return Archive(payload).exchange(PayloadHeading{}); }
};

struct ColumnHeading {
  Oid type = InvalidOid;
  int16_t number = 0;
  Storage storage{};
  uint8_t unused = 0;  // so that equal headings have equal bytes
};

std::string_view columns_in(std::string_view payload) {
  return payload.substr(sizeof(PayloadHeading), PayloadHeading::of(payload).columns * sizeof(ColumnHeading));
}

template <typename T>
std::vector<T> read_array(const PayloadReader& read, size_t start, size_t count) {
  std::vector<T> values(count);
  Archive(read(start, count * sizeof(T))).bytes(values.data(), count * sizeof(T));
  return values;
}

// Finds the values that a column of text repeats: `distinct` has rows of it, and `codes` each row's place among those.
// It remembers one value for each slot of a small table, and gives up if the first rows promise too little.
bool find_repeats(const engine::Column& text, size_t count, engine::Selection& distinct, int32_t* codes) {
  constexpr size_t kTrialRows = 128;
  constexpr size_t kFewestBytesSaved = 8;  // for each row
  if (text.nulls() != nullptr || count < kTrialRows) return false;
  const auto* values = text.values<engine::Bytes>();
  std::array<uint32_t, 2048> slots{};
  size_t saved = 0;
  distinct = {0};
  for (engine::RowId row = 0; row < count; ++row) {
    if (row == kTrialRows && saved < kTrialRows * kFewestBytesSaved) return false;
    uint32_t& code = slots[XXH3_64bits(values[row].data(), values[row].size()) % slots.size()];
    if (values[distinct[code]] == values[row]) {
      saved += values[row].size();
    } else {
      code = static_cast<uint32_t>(distinct.size());
      distinct.push_back(row);
    }
    codes[row] = static_cast<int32_t>(code);
  }
  return true;
}

// A column is a batch of its own: packed, or for text either as it is, or as codes and the values that they stand for.
void save_column(engine::Batch& column, Archive& archive) {
  if (column.storage(0) != Storage::kBytes) {
    archive.exchange(false);
    column.pack();
    return archive(column);
  }
  const auto codes = engine::make_column(Storage::kInt32, column.size());
  engine::Selection distinct;
  if (!archive.exchange(find_repeats(column.column(0), column.size(), distinct, codes->values<int32_t>())))
    return archive(column);
  archive.exchange(engine::PackedColumn(*codes, column.size()));
  archive.exchange(column.select(std::move(distinct)));
}

engine::Batch restore_column(std::string_view bytes) {
  Archive archive(bytes);
  if (!archive.exchange(false)) return archive.exchange(engine::Batch());
  engine::Column codes(Storage::kInt32, 0);
  archive.exchange(engine::PackedColumn()).append_to(codes);
  const auto* first = codes.values<engine::RowId>();
  return archive.exchange(engine::Batch()).select({first, first + codes.size()});
}

void save_value(const engine::Column& column, size_t row, Archive& archive) {
  if (archive.exchange(column.is_null(row))) return;
  engine::visit(column.storage(), [&]<typename T>(T) {
    const T& value = column.values<T>()[row];
    if constexpr (std::is_same_v<T, engine::Bytes>) {
      archive.bytes(const_cast<char*>(value.data()), archive.exchange(static_cast<uint32_t>(value.size())));
    } else {
      archive.exchange(value);
    }
  });
}

void restore_value(engine::Column& column, size_t row, Archive& archive) {
  if (archive.exchange(false)) return column.set_null(row);
  engine::visit(column.storage(), [&]<typename T>(T zero) {
    if constexpr (std::is_same_v<T, engine::Bytes>) {
      column.set(row, archive.take(archive.exchange(uint32_t{})));
    } else {
      column.set(row, archive.exchange(zero));
    }
  });
}

void encode_columns(const engine::Batch& rows, std::string& payload) {
  const size_t ends = payload.size();
  payload.resize(ends + (1 + rows.width()) * sizeof(uint64_t));
  for (size_t part = 0; part <= rows.width(); ++part) {
    Archive archive(&payload);
    if (part == 0) {
      archive.exchange(rows.project({}));
    } else {
      engine::Batch column(rows.size());
      column.add(rows, part - 1);
      save_column(column, archive);
    }
    const uint64_t end = payload.size();
    std::memcpy(payload.data() + ends + part * sizeof end, &end, sizeof end);
  }
}

engine::Batch decode_columns(const PayloadReader& read, size_t start, size_t width, const engine::Positions& wanted) {
  const std::vector<uint64_t> ends = read_array<uint64_t>(read, start, 1 + width);
  const size_t first = start + ends.size() * sizeof(uint64_t);
  engine::Batch rows = Archive(read(first, ends[0] - first)).exchange(engine::Batch());
  for (const size_t i : wanted) rows.add(restore_column(read(ends[i], ends[i + 1] - ends[i])), 0);
  return rows;
}

engine::Batch decode_rows(std::string_view bytes, size_t count, std::span<const ColumnHeading> headings) {
  Archive archive(bytes);
  engine::Batch rows(count);
  std::vector<std::shared_ptr<engine::Column>> columns;
  for (const ColumnHeading& heading : headings)
    rows.add(columns.emplace_back(engine::make_column(heading.storage, count)));
  for (size_t row = 0; row < count; ++row) {
    for (const auto& column : columns) restore_value(*column, row, archive);
  }
  return rows;
}

}  // namespace

void encode_payload(const ChunkBuilder& rows, std::string& payload) {
  const size_t width = rows.attributes().size();
  const size_t rows_by_row = rows.size() < kFewestByColumn && !rows.has_weights() ? rows.size() : 0;
  payload.clear();
  Archive archive(&payload);
  archive.exchange(
      PayloadHeading{.columns = static_cast<uint16_t>(width), .rows_by_row = static_cast<uint32_t>(rows_by_row)});
  for (size_t i = 0; i < width; ++i) {
    const auto [number, type] = rows.attributes()[i];
    archive.exchange(ColumnHeading{type, static_cast<int16_t>(number), rows.column(i).storage()});
  }
  if (rows_by_row == 0) return encode_columns(rows.view().rows, payload);
  for (size_t row = 0; row < rows_by_row; ++row) {
    for (size_t i = 0; i < width; ++i) save_value(rows.column(i), row, archive);
  }
}

Chunk decode_payload(const PayloadReader& read, const ColumnFilter& is_wanted) {
  const auto [format, width, rows_by_row] = PayloadHeading::of(read(0, sizeof(PayloadHeading)));
  check_format(format, "the input log");
  const std::vector<ColumnHeading> columns = read_array<ColumnHeading>(read, sizeof(PayloadHeading), width);
  Chunk chunk;
  engine::Positions wanted;
  for (size_t i = 0; i < width; ++i) {
    if (is_wanted && !is_wanted(columns[i].number)) continue;
    chunk.attributes.push_back({columns[i].number, columns[i].type});
    wanted.push_back(i);
  }
  const size_t start = sizeof(PayloadHeading) + width * sizeof(ColumnHeading);
  chunk.rows = rows_by_row == 0
                   ? decode_columns(read, start, width, wanted)
                   : decode_rows(read(start, std::string_view::npos), rows_by_row, columns).project(wanted);
  return chunk;
}

bool can_join_payloads(std::string_view first, std::string_view second) {
  return PayloadHeading::of(first).rows_by_row > 0 && PayloadHeading::of(second).rows_by_row > 0 &&
         columns_in(first) == columns_in(second);
}

void join_payloads(std::string& first, std::string_view second) {
  PayloadHeading heading = PayloadHeading::of(first);
  heading.rows_by_row += PayloadHeading::of(second).rows_by_row;
  std::memcpy(first.data(), &heading, sizeof heading);
  first += second.substr(sizeof heading + columns_in(second).size());
}

}  // namespace dsms::runtime
