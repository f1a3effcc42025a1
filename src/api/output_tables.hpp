// The tables that queries write: making them, and keeping their columns those of the query.
#pragma once

#include "api/names.hpp"

namespace dsms::api {

// With the columns of the query's view. Returns the table.
Oid create_output_table(const NewName& name, const pg::QueryEntry& query);

// For a new definition: adds the columns that it has after the table's, and refuses any other difference.
void extend_output_table(const pg::QueryEntry& query, Oid old_definition);

// After DDL on the table.
void check_output_table(const pg::QueryEntry& query);

// Makes it an ordinary table.
void release_output_table(Oid table);

}  // namespace dsms::api
