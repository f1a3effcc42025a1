#include "engine/data/column.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "engine/data/archive.hpp"

namespace dsms::engine {

namespace {
constexpr size_t kSmallestArena = 64;
constexpr size_t kLargestArena = size_t{1} << 20;

// `used` is of the arena's last buffer.
char* make_room(Vector<Buffer>& arena, size_t& used, size_t bytes) {
  if (arena.empty() || used + bytes > arena.back().capacity()) {
    const size_t usual = arena.empty() ? kSmallestArena : std::min(kLargestArena, arena.back().capacity() * 2);
    arena.emplace_back(bytes > kLargestArena / 16 ? bytes : std::max(usual, bytes));
    used = 0;
  }
  return arena.back().data() + std::exchange(used, used + bytes);
}

// Copies the values to `place`, and points them there. Those that lie end to end are copied together.
void move_bytes(std::span<Bytes> values, char* place) {
  Bytes run;
  for (Bytes& value : values) {
    if (value.empty()) {
      value = {};
      continue;
    }
    if (value.begin() != run.end()) {
      place = std::ranges::copy(run, place).out;
      run = value.substr(0, 0);
    }
    value = {place + run.size(), value.size()};
    run = {run.data(), run.size() + value.size()};
  }
  std::ranges::copy(run, place);
}

}  // namespace

Column::Column(Storage storage, size_t size)
    : storage_(storage), width_(width_of(storage)), size_(size), values_(size * width_) {}

size_t Column::bytes() const {
  size_t total = sizeof *this + values_.capacity() + nulls_.capacity();
  for (const Buffer& buffer : arena_) total += buffer.capacity();
  return total;
}

Bool* Column::writable_nulls() {
  if (nulls_.data() == nullptr) {
    nulls_ = Buffer(size_);
    std::memset(nulls_.data(), 0, size_);
  }
  return reinterpret_cast<Bool*>(nulls_.data());
}

void Column::set_null(size_t row) {
  writable_nulls()[row] = 1;
  std::memset(values_.data() + row * width_, 0, width_);
}

Bytes Column::keep(Bytes value) {
  if (value.empty()) return {};
  return {static_cast<char*>(std::memcpy(make_room(arena_, arena_used_, value.size()), value.data(), value.size())),
          value.size()};
}

void Column::resize(size_t size) {
  values_.reserve(size * width_, size_ * width_);
  if (nulls_.data() != nullptr && size > size_) {
    nulls_.reserve(size, size_);
    std::memset(nulls_.data() + size_, 0, size - size_);
  }
  size_ = size;
}

template <typename RowOf>
void Column::append_rows(const Column& source, size_t count, RowOf row_of) {
  const size_t first = size_;
  resize(first + count);
  visit(storage_, [&]<typename T>(T) {
    const T* __restrict from = source.values<T>();
    T* __restrict to = values<T>() + first;
    for (size_t i = 0; i < count; ++i) to[i] = from[row_of(i)];
    if constexpr (std::is_same_v<T, Bytes>) {
      size_t bytes = 0;
      for (size_t i = 0; i < count; ++i) bytes += to[i].size();
      move_bytes({to, count}, bytes > 0 ? make_room(arena_, arena_used_, bytes) : nullptr);
    }
  });
  const Bool* __restrict from = source.nulls();
  Bool any = 0;
  for (size_t i = 0; from != nullptr && i < count; ++i) any |= from[row_of(i)];
  // Flags that are all zero would cost memory, and time in every loop that reads them.
  if (any == 0) return;
  Bool* __restrict to = writable_nulls() + first;
  for (size_t i = 0; i < count; ++i) to[i] = from[row_of(i)];
}

void Column::append(const Column& source, size_t count) {
  append_rows(source, count, [](size_t i) { return i; });
}

void Column::append(const Column& source, RowIds rows) {
  append_rows(source, rows.size(), [ids = rows.data()](size_t i) { return ids[i]; });
}

void Column::save(Archive& archive, size_t count) const {
  archive.exchange(storage_);
  if (archive.exchange(nulls() != nullptr)) archive.bytes(nulls_.data(), count);
  if (storage_ != Storage::kBytes) {
    archive.bytes(values_.data(), count * width_);
    return;
  }
  const std::span all(values<Bytes>(), count);
  std::vector<uint32_t> lengths(count);
  std::ranges::transform(all, lengths.begin(), &Bytes::size);
  archive.bytes(lengths.data(), count * sizeof(uint32_t));
  // Values mostly lie end to end, and then are copied together.
  Bytes run;
  for (const Bytes value : all) {
    if (value.empty()) continue;
    if (value.begin() != run.end()) archive.bytes(const_cast<char*>(run.data()), run.size());
    run = value.begin() == run.end() ? Bytes(run.begin(), value.end()) : value;
  }
  archive.bytes(const_cast<char*>(run.data()), run.size());
}

std::shared_ptr<Column> Column::restore(Archive& archive, size_t count) {
  auto column = make_column(archive.exchange(Storage{}), count);
  if (archive.exchange(false)) archive.bytes(column->writable_nulls(), count);
  if (column->storage_ != Storage::kBytes) {
    archive.bytes(column->values_.data(), count * column->width_);
    return column;
  }
  std::vector<uint32_t> lengths(count);
  archive.bytes(lengths.data(), count * sizeof(uint32_t));
  const char* next = column->keep(archive.take(std::accumulate(lengths.begin(), lengths.end(), size_t{0}))).data();
  for (size_t row = 0; row < count; next += lengths[row++])
    column->values<Bytes>()[row] = lengths[row] == 0 ? Bytes() : Bytes(next, lengths[row]);
  return column;
}

std::shared_ptr<Column> make_column(Storage storage, size_t size) {
  return std::allocate_shared<Column>(Allocator<Column>(), storage, size);
}

std::shared_ptr<Column> null_column(Storage storage, size_t size) {
  auto column = make_column(storage, size);
  std::memset(column->values<char>(), 0, size * width_of(storage));
  std::memset(column->writable_nulls(), 1, size);
  return column;
}

int compare_canonically(const Column& column, size_t left, size_t right) {
  if (column.is_null(left) != column.is_null(right)) return column.is_null(left) ? 1 : -1;
  return visit(column.storage(), [&]<typename T>(T) {
    const T* values = column.values<T>();
    if (is_canonically_less(values[left], values[right])) return -1;
    return is_canonically_less(values[right], values[left]) ? 1 : 0;
  });
}

}  // namespace dsms::engine
