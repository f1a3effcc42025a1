// Statements, for all that is not done a row at a time.
#pragma once

#include "pg/values.hpp"

struct HeapTupleData;
struct SnapshotData;
struct TupleDescData;

namespace dsms::pg {

// Valid only in the function that is given it.
class Row {
 public:
  Row(HeapTupleData* tuple, TupleDescData* description) : tuple_(tuple), description_(description) {}

  // Columns count from 0. NULL reads as zero.
  Datum operator[](int column) const;
  bool is_null(int column) const;

 private:
  HeapTupleData* tuple_;
  TupleDescData* description_;
};

using RowReader = std::function<void(const Row&)>;

// Runs one statement on the extension's own tables, whatever the user's rights and isolation level. It sees all that
// has been committed, or else what `snapshot` does. Returns the number of rows.
uint64_t system_sql(const std::string& statement, const std::vector<Value>& arguments = {},
                    const RowReader& read = nullptr, SnapshotData* snapshot = nullptr);
// The same, for its first column.
std::vector<Oid> system_oids(const std::string& statement, const std::vector<Value>& arguments = {});

// Runs one statement as the current user. `prepare` is called once SPI is connected. Returns the number of rows.
uint64_t user_sql(const std::string& statement, const std::vector<Value>& arguments = {},
                  const std::function<void()>& prepare = nullptr);
// The same, for one of a few statements that run often. Its plan is kept for the session.
uint64_t repeated_sql(const std::string& statement, const std::vector<Value>& arguments);

// `kind` is as in DROP.
void drop_relation(const char* kind, Oid relation, bool cascade);

}  // namespace dsms::pg
