#pragma once

#include <string>

#include "client/common/raw_connection.hpp"

namespace dsms::client {

enum class Sought { kStream, kQuery };

// The OID of the relation with this name, which follows SQL's rules. It may prove to be of another kind.
// If there is none, the error suggests one that differs only in its quotes, its letter case or its schema.
std::string find_relation(RawConnection& connection, const std::string& name, Sought sought);

}  // namespace dsms::client
