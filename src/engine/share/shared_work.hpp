#pragma once

#include <string>

#include "engine/data/archive.hpp"

namespace dsms::engine {

// What an operator does together with others, for explain.
struct SharedWork {
  enum class Kind : uint8_t { kCall, kAggregate, kWindow };

  Kind kind = Kind::kCall;
  std::string name;
  uint64_t members = 0;
  uint64_t rows = 0;
  uint64_t reused_rows = 0;  // those for which another had done the work
  bool continues = false;    // it is another column of the window before it
  int operator_number = 0;   // from 1, with each operator before its inputs

  void persist(Archive& archive) { archive(kind, name, members, rows, reused_rows, continues, operator_number); }
};

}  // namespace dsms::engine
