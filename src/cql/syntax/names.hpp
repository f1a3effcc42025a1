// What a word may name, before PostgreSQL has analysed the text.
#pragma once

#include "cql/tree/tokens.hpp"

namespace dsms::cql {

// The name that a word stands for: in lower case, unless it is in quotes.
std::string name_of(const Token& word);

// Whether some aggregate has that name: in the search path, if `schema` is empty.
bool names_aggregate(const std::string& schema, const std::string& name);

}  // namespace dsms::cql
