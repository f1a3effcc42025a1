#include "engine/state/row_store.hpp"

#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "engine/data/archive.hpp"

namespace dsms::engine {

namespace {

constexpr size_t kWord = sizeof(uint64_t);

size_t words_for(size_t bytes) { return (bytes + kWord - 1) / kWord; }

template <typename T>
T load(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

const char* at(const uint64_t* row, size_t offset) { return reinterpret_cast<const char*>(row) + offset; }
char* at(uint64_t* row, size_t offset) { return reinterpret_cast<char*>(row) + offset; }

std::shared_ptr<Column> with_own_bytes(const Column& borrowing) {
  auto column = make_column(Storage::kBytes, borrowing.size());
  column->resize(0);
  column->append(borrowing, borrowing.size());
  return column;
}

// Zero equals minus zero, and NaNs equal each other.
class FloatEquality final : public Equality {
 public:
  uint64_t hash(const void* value) const override {
    const auto number = load<double>(value);
    return number == 0 || std::isnan(number) ? 0 : load<uint64_t>(value);
  }
  bool equal(const void* left, const void* right) const override {
    return is_equal(load<double>(left), load<double>(right));
  }
};

std::shared_ptr<const Equality> equality_of(const Type& type, Sameness sameness) {
  if (sameness == Sameness::kIdentical) return nullptr;
  return type.storage == Storage::kFloat64 ? std::make_shared<FloatEquality>() : type.equality;
}

}  // namespace

RowLayout::RowLayout(const Types& types, Sameness sameness) {
  for (const Type& type : types) fields_.push_back({type.storage, equality_of(type, sameness)});
  const auto plain = [](const Field& field) { return field.storage != Storage::kBytes && !field.equality; };

  size_t offset = 0;
  for (Field& field : fields_) {
    if (plain(field)) field.offset = std::exchange(offset, offset + width_of(field.storage));
  }
  for (Field& field : fields_) field.null_offset = offset++;
  words_ = plain_words_ = std::max<size_t>(1, words_for(offset));
  for (Field& field : fields_) {
    if (plain(field)) continue;
    field.offset = words_ * kWord;
    words_ += words_for(width_of(field.storage));
    rest_.push_back(field);
  }
}

void RowLayout::pack(const Batch& batch, size_t first, size_t count, uint64_t* rows) const {
  const size_t stride = words_ * kWord;
  std::memset(rows, 0, count * stride);
  for (size_t i = 0; i < fields_.size(); ++i) {
    const auto [column, places] = batch.ungathered(i);
    const auto copy = [=, places = places]<typename T>(const T* values, size_t offset) {
      char* __restrict to = at(rows, offset);
      if (places == nullptr) {
        for (size_t row = 0; row < count; ++row) std::memcpy(to + row * stride, values + first + row, sizeof(T));
      } else {
        for (size_t row = 0; row < count; ++row)
          std::memcpy(to + row * stride, values + places[first + row], sizeof(T));
      }
    };
    visit(fields_[i].storage, [&, column = column]<typename T>(T) { copy(column->values<T>(), fields_[i].offset); });
    if (column->nulls() != nullptr) copy(column->nulls(), fields_[i].null_offset);
  }
}

Batch RowLayout::unpack(const uint64_t* rows, RowIds ids) const {
  const size_t words = words_;
  const bool all_exist = std::ranges::find(ids, kNoRow) == ids.end();
  Batch batch(ids.size());
  for (const Field& field : fields_) {
    auto column = make_column(field.storage, ids.size());
    bool has_nulls = !all_exist;
    visit(field.storage, [&, offset = field.offset, null_offset = field.null_offset]<typename T>(T) {
      char any = 0;
      T* values = column->values<T>();
      for (size_t i = 0; i < ids.size(); ++i) {
        if (ids[i] == kNoRow) continue;
        const uint64_t* row = rows + ids[i] * words;
        any |= *at(row, null_offset);
        std::memcpy(values + i, at(row, offset), sizeof(T));
        if constexpr (std::is_same_v<T, Bytes>) __builtin_prefetch(values[i].data());
      }
      has_nulls |= any != 0;
    });
    for (size_t i = 0; has_nulls && i < ids.size(); ++i) {
      if (ids[i] == kNoRow || *at(rows + ids[i] * words, field.null_offset) != 0) column->set_null(i);
    }
    batch.add(field.storage == Storage::kBytes ? with_own_bytes(*column) : std::move(column));
  }
  return batch;
}

// All of a row's bytes share one block, which starts with its first value that is not empty.
void RowLayout::copy_bytes(uint64_t* row) const {
  size_t bytes = 0;
  for (const Field& field : rest_) {
    if (field.storage == Storage::kBytes) bytes += load<Bytes>(at(row, field.offset)).size();
  }
  if (bytes == 0) return;
  auto* place = static_cast<char*>(allocate(bytes));
  for (const Field& field : rest_) {
    if (field.storage != Storage::kBytes) continue;
    auto& value = *reinterpret_cast<Bytes*>(at(row, field.offset));
    if (value.empty()) continue;
    value = {static_cast<char*>(std::memcpy(place, value.data(), value.size())), value.size()};
    place += value.size();
  }
}

void RowLayout::release_bytes(uint64_t* row) const {
  for (const Field& field : rest_) {
    if (field.storage != Storage::kBytes) continue;
    if (const auto value = load<Bytes>(at(row, field.offset)); !value.empty()) return release(value.data());
  }
}

uint64_t RowLayout::hash_rest(const uint64_t* row, uint64_t seed) const {
  for (const Field& field : rest_) {
    if (*at(row, field.null_offset) != 0) continue;
    const char* value = at(row, field.offset);
    if (field.equality) {
      seed = mix(seed ^ field.equality->hash(value), kGoldenRatio);
    } else {
      const auto bytes = load<Bytes>(value);
      seed = XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
    }
  }
  return seed;
}

bool RowLayout::equal_rest(const uint64_t* left, const uint64_t* right) const {
  return std::all_of(rest_.begin(), rest_.end(), [&](const Field& field) {
    const char* one = at(left, field.offset);
    const char* other = at(right, field.offset);
    if (*at(left, field.null_offset) != 0) return true;
    if (field.storage == Storage::kBytes && load<Bytes>(one) == load<Bytes>(other)) return true;
    return field.equality && field.equality->equal(one, other);
  });
}

Selection RowStore::ids() const {
  return rows_where(live_.size(), [this](size_t id) { return live_[id] != 0; });
}

RowId RowStore::insert(const uint64_t* packed) {
  const size_t stride = layout_.words() * kWord;
  stamp_ = 0;
  if (free_.empty()) {
    if (live_.size() == kNoRow) throw MemoryLimitExceeded();
    rows_.reserve((live_.size() + 1) * stride, live_.size() * stride);
    live_.push_back(0);
    free_.push_back(static_cast<RowId>(live_.size() - 1));
  }
  const RowId id = free_.back();
  std::memcpy(writable_row(id), packed, stride);
  if (!layout_.is_plain()) layout_.copy_bytes(writable_row(id));
  free_.pop_back();
  live_[id] = 1;
  return id;
}

Selection RowStore::insert(const Batch& batch) {
  Selection ids(batch.size());
  if (batch.empty()) return ids;
  Vector<uint64_t> packed(batch.size() * layout_.words());
  layout_.pack(batch, 0, batch.size(), packed.data());
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = insert(&packed[i * layout_.words()]);
  return ids;
}

void RowStore::erase(RowId id) {
  stamp_ = 0;
  free_.push_back(id);
  live_[id] = 0;
  if (!layout_.is_plain()) layout_.release_bytes(writable_row(id));
}

void RowStore::clear() {
  stamp_ = 0;
  for (RowId id = 0; !layout_.is_plain() && id < live_.size(); ++id) {
    if (live_[id] != 0) layout_.release_bytes(writable_row(id));
  }
  if (clear_and_fit(live_)) {
    rows_ = {};
    free_ = Selection();
  }
  free_.clear();
}

// A stretch of rows at a time, so that there is never a second copy of them all.
void RowStore::persist(Archive& archive) {
  static constexpr size_t kStretch = size_t{1} << 14;
  const auto each_stretch = [](const Vector<Bool>& live, auto function) {
    for (size_t first = 0; first < live.size(); first += kStretch) {
      Selection ids =
          rows_where(std::min(kStretch, live.size() - first), [&](size_t place) { return live[first + place] != 0; });
      for (RowId& id : ids) id += first;
      function(ids);
    }
  };
  if (!archive.restoring()) {
    return archive.stamped(stamp_, is_large(), [&] {
      archive(live_, free_);
      each_stretch(live_, [&](RowIds ids) { archive.exchange(gather(ids)); });
    });
  }
  clear();
  const auto live = archive.exchange(Vector<Bool>());
  archive(free_);
  rows_.reserve(live.size() * layout_.words() * kWord, 0);
  live_.resize(live.size());
  each_stretch(live, [&](RowIds ids) {
    const Batch rows = archive.exchange(Batch());
    for (size_t row = 0; row < ids.size(); ++row) {
      layout_.pack(rows, row, 1, writable_row(ids[row]));
      layout_.copy_bytes(writable_row(ids[row]));
      live_[ids[row]] = 1;
    }
  });
}

}  // namespace dsms::engine
