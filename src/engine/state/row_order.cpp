#include "engine/state/row_order.hpp"

#include <cstring>

namespace dsms::engine {

namespace {

// Packed values are not aligned, so they are copied first.
template <typename T, bool (*Less)(const T&, const T&)>
int compare_values(const void* left, const void* right, const Ordering* ordering) {
  T one;
  T other;
  std::memcpy(&one, left, sizeof one);
  std::memcpy(&other, right, sizeof other);
  if (ordering != nullptr) return ordering->compare(&one, &other);
  return Less(one, other) ? -1 : static_cast<int>(Less(other, one));
}

}  // namespace

RowOrder::RowOrder(const RowStore& rows, const Types& types, const std::vector<Key>& keys) : rows_(rows) {
  for (const Key& key : keys) {
    keys_.push_back(
        {key, visit(types[key.position].storage, []<typename T>(T) { return &compare_values<T, is_less<T>>; })});
  }
  for (size_t position = 0; position < types.size(); ++position) {
    canonical_.push_back({{position}, visit(types[position].storage, []<typename T>(T) {
                            return &compare_values<T, is_canonically_less<T>>;
                          })});
  }
}

int RowOrder::compare(const std::vector<Step>& steps, RowId left, RowId right) const {
  const RowLayout& layout = rows_.layout();
  for (const auto& [key, compare] : steps) {
    const void* one = layout.value(rows_.row(left), key.position);
    const void* other = layout.value(rows_.row(right), key.position);
    if (one == nullptr && other == nullptr) continue;
    if (one == nullptr || other == nullptr) return (one == nullptr) == key.nulls_first ? -1 : 1;
    const int order = compare(one, other, key.ordering.get());
    if (order != 0) return (order < 0) == key.descending ? 1 : -1;
  }
  return 0;
}

}  // namespace dsms::engine
