// Include this after all standard and library headers, and before any other header of PostgreSQL.
#pragma once

// PostgreSQL redefines names that these use, such as `snprintf` and `gettext`.
#include <fmt/core.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

extern "C" {
#include <postgres.h>

#include <fmgr.h>
#include <nodes/pg_list.h>
}

namespace dsms::pg {

// A List of pointers, for a range-based loop. The list must not change meanwhile.
template <typename T>
class Elements {
 public:
  struct Iterator {
    const ListCell* cell;

    T* operator*() const { return static_cast<T*>(cell->ptr_value); }
    void operator++() { ++cell; }
    bool operator==(const Iterator&) const = default;
  };

  explicit Elements(const List* list) : list_(list) {}
  Iterator begin() const { return {list_ == NIL ? nullptr : list_->elements}; }
  Iterator end() const { return {list_ == NIL ? nullptr : list_->elements + list_->length}; }

 private:
  const List* list_;
};

}  // namespace dsms::pg
