// The columns of a packet stream.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "engine/data/type.hpp"

namespace dsms::capture {

struct PacketColumn {
  std::string_view name;
  std::string_view sql_type;
  engine::Storage storage;
};

// In the order of the stream's table; `ts` is first.
std::span<const PacketColumn> packet_columns();

// Bit i stands for column i.
using ColumnSet = uint64_t;

ColumnSet all_columns();
// All columns that come from headers.
ColumnSet header_columns();

}  // namespace dsms::capture
