#include "engine/data/packed_column.hpp"

#include <algorithm>

#include "engine/data/archive.hpp"
#include "engine/data/batch.hpp"
#include "engine/data/tuning.hpp"

namespace dsms::engine {

namespace {

// The codes from 240.0.0.0 up are not addresses, but places among the plain values.
constexpr uint32_t kFirstPlace = 0xf0000000;

uint32_t leading_bits(const Inet& value) { return static_cast<uint32_t>(value.bits() >> 96); }

Inet host_address(uint32_t bits) {
  const auto byte = [bits](int shift) { return static_cast<uint8_t>(bits >> shift); };
  return {{byte(24), byte(16), byte(8), byte(0)}, 4, 32};
}

template <typename Visitor>
void visit_code(size_t width, Visitor visitor) {
  if (width == sizeof(uint8_t)) return visitor(uint8_t{});
  if (width == sizeof(uint16_t)) return visitor(uint16_t{});
  visitor(uint32_t{});
}

template <typename T>
DSMS_VECTORISED std::pair<T, T> bounds_of(const T* values, size_t count) noexcept {
  T lowest = values[0];
  T highest = values[0];
  for (size_t row = 0; row < count; ++row) {
    lowest = std::min(lowest, values[row]);
    highest = std::max(highest, values[row]);
  }
  return {lowest, highest};
}

}  // namespace

PackedColumn::PackedColumn(const Column& source, size_t count)
    : size_(count), plain_(make_column(source.storage(), 0)) {
  if (count == 0) return;
  if (storage() == Storage::kInt32) pack_integers(source.values<int32_t>());
  if (storage() == Storage::kInt64) pack_integers(source.values<int64_t>());
  if (storage() == Storage::kInet) pack_addresses(source.values<Inet>());
  if (code_width_ == 0) {
    plain_->append(source, count);
  } else if (source.nulls() != nullptr && std::memchr(source.nulls(), 1, count) != nullptr) {
    nulls_.resize(count);
    std::memcpy(nulls_.data(), source.nulls(), count);
  }
}

template <typename T>
void PackedColumn::pack_integers(const T* values) {
  const auto [lowest, highest] = bounds_of(values, size_);
  const uint64_t spread = static_cast<uint64_t>(highest) - static_cast<uint64_t>(lowest);
  if (spread >> (4 * sizeof(T)) != 0) return;
  code_width_ = spread > UINT16_MAX ? 4 : spread > UINT8_MAX ? 2 : 1;
  lowest_ = lowest;
  codes_ = Buffer(size_ * code_width_);
  visit_code(code_width_, [&, base = lowest]<typename Code>(Code) {
    std::transform(values, values + size_, reinterpret_cast<Code*>(codes_.data()),
                   [base](T value) { return static_cast<Code>(value - base); });
  });
}

void PackedColumn::pack_addresses(const Inet* values) {
  Buffer buffer(size_ * sizeof(uint32_t));
  auto* codes = reinterpret_cast<uint32_t*>(buffer.data());
  const Selection others = rows_where(size_, [=](size_t row) {
    codes[row] = leading_bits(values[row]);
    return (values[row].version != 4) | (values[row].prefix_length != 32) | (codes[row] >= kFirstPlace);
  });
  if (others.size() > size_ * 3 / 4 || others.size() > UINT32_MAX - kFirstPlace) return;
  code_width_ = sizeof(uint32_t);
  codes_ = std::move(buffer);
  plain_->resize(others.size());
  for (uint32_t place = 0; place < others.size(); ++place) {
    plain_->set(place, values[others[place]]);
    codes[others[place]] = kFirstPlace + place;
  }
}

template <typename RowOf>
void PackedColumn::unpack(Column& column, size_t count, RowOf row_of) const {
  const size_t first = column.size();
  column.resize(first + count);
  const auto decode = [&]<typename Code>(Code, auto value_of) {
    const auto* __restrict codes = reinterpret_cast<const Code*>(codes_.data());
    auto* __restrict values = column.values<decltype(value_of(Code{}))>() + first;
    for (size_t i = 0; i < count; ++i) values[i] = value_of(codes[row_of(i)]);
  };
  if (storage() == Storage::kInet) {
    decode(uint32_t{}, [plain = plain_->values<Inet>()](uint32_t code) {
      return code < kFirstPlace ? host_address(code) : plain[code - kFirstPlace];
    });
  } else {
    visit_code(code_width_, [&, lowest = lowest_](auto zero) {
      if (storage() == Storage::kInt64) return decode(zero, [lowest](int64_t code) { return lowest + code; });
      decode(zero, [lowest](int64_t code) { return static_cast<int32_t>(lowest + code); });
    });
  }
  for (size_t i = 0; !nulls_.empty() && i < count; ++i) {
    if (nulls_[row_of(i)] != 0) column.writable_nulls()[first + i] = 1;
  }
}

void PackedColumn::append_to(Column& column) const {
  if (code_width_ == 0) return column.append(*plain_, size_);
  unpack(column, size_, [](size_t i) { return i; });
}

void PackedColumn::append_to(Column& column, RowIds rows) const {
  if (code_width_ == 0) return column.append(*plain_, rows);
  unpack(column, rows.size(), [ids = rows.data()](size_t i) { return ids[i]; });
}

void PackedColumn::persist(Archive& archive) {
  archive(size_, code_width_, lowest_, nulls_);
  if (archive.restoring()) {
    codes_ = Buffer(size_ * code_width_);
    plain_ = Column::restore(archive, archive.exchange(size_t{}));
  } else {
    plain_->save(archive, archive.exchange(plain_->size()));
  }
  archive.bytes(codes_.data(), size_ * code_width_);
}

}  // namespace dsms::engine
