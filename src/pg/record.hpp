// Values of the type `record`. These functions may raise errors, and allocate in the current context.
#pragma once

#include <string_view>

#include "pg/postgres.hpp"

namespace dsms::pg {

// A record names its columns by a number that only its own process knows. Packed, it describes them itself, and so
// can be stored. The same goes for the records inside it.
std::string_view pack_record(Datum record);
Datum unpack_record(std::string_view packed);

// Unlike PostgreSQL's function, this passes over the columns that cannot be hashed.
uint64_t hash_any_record(Datum record);

}  // namespace dsms::pg
