// What plain DDL may do to a stream.
#pragma once

#include "pg/catalog.hpp"

struct AlterTableStmt;
struct RenameStmt;

namespace dsms::api {

// Before the statement. The rows and clocks so far would make no sense with another kind or time column.
void refuse_fixed_options(const AlterTableStmt& statement);
// After any DDL on it.
void check_stream(const pg::StreamEntry& stream);
// A stream's options have the name of its time column.
void follow_rename(const RenameStmt& rename);

}  // namespace dsms::api
