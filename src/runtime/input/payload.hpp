// The rows of a record in the input log, as bytes. Many rows go by column, packed, and each column can be read by
// itself. A few go by row, so that those of many small transactions can be joined as bytes, and made into one chunk.
#pragma once

#include "runtime/chunk.hpp"

namespace dsms::runtime {

// Gives that many bytes of a payload, or those up to its end. They last until the next call.
using PayloadReader = std::function<std::string_view(size_t start, size_t size)>;
// Picks attributes by their numbers. An empty one picks all.
using ColumnFilter = std::function<bool(int number)>;

// It replaces what `payload` had, in the same memory.
void encode_payload(const ChunkBuilder& rows, std::string& payload);
Chunk decode_payload(const PayloadReader& read, const ColumnFilter& is_wanted);

// Whether both go by row, and have the same columns.
bool can_join_payloads(std::string_view first, std::string_view second);
void join_payloads(std::string& first, std::string_view second);

}  // namespace dsms::runtime
