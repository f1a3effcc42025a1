#pragma once

#include "engine/state/row_store.hpp"

namespace dsms::engine {

// Compares the rows of a store. Results are below zero if the left row comes first.
class RowOrder {
 public:
  struct Key {
    size_t position = 0;
    bool descending = false;
    bool nulls_first = false;
    std::shared_ptr<const Ordering> ordering{};  // if the storage's own order will not do
  };

  RowOrder(const RowStore& rows, const Types& types, const std::vector<Key>& keys);

  int by_keys(RowId left, RowId right) const { return compare(keys_, left, right); }
  // By the keys and then canonically, so that only identical rows tie.
  int fully(RowId left, RowId right) const {
    const int order = by_keys(left, right);
    return order != 0 ? order : compare(canonical_, left, right);
  }

 private:
  struct Step {
    Key key;
    int (*compare)(const void* left, const void* right, const Ordering* ordering);
  };

  int compare(const std::vector<Step>& steps, RowId left, RowId right) const;

  const RowStore& rows_;
  std::vector<Step> keys_;
  std::vector<Step> canonical_;
};

}  // namespace dsms::engine
