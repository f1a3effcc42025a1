#include "pg/sql.hpp"

#include <map>

#include "pg/guard.hpp"
#include "pg/identity.hpp"
#include "pg/sql_version.hpp"

extern "C" {
#include <access/xact.h>
#include <executor/spi.h>
#include <utils/snapmgr.h>
}

namespace dsms::pg {

namespace {

void check(int result) {
  if (result < 0) throw Error(ERRCODE_INTERNAL_ERROR, SPI_result_code_string(result));
}

// A stream can be read in a parallel plan, where only the catalog's snapshot may be renewed.
Snapshot fresh_snapshot() { return IsInParallelMode() ? GetCatalogSnapshot(InvalidOid) : GetLatestSnapshot(); }

struct Parameters {
  explicit Parameters(const std::vector<Value>& arguments) : count(static_cast<int>(arguments.size())) {
    for (const Value& argument : arguments) {
      types.push_back(argument.type);
      values.push_back(argument.datum);
      nulls.push_back(argument.is_null ? 'n' : ' ');
    }
  }

  int count;
  std::vector<Oid> types;
  std::vector<Datum> values;
  std::string nulls;
};

// The user did not write the statement that `execute` runs, so quoting it in an error would only confuse.
uint64_t run_unquoted(const std::function<int()>& execute) {
  check(call(SPI_connect));
  try {
    check(execute());
  } catch (Error& error) {
    error.data().context = nullptr;
    throw;
  }
  const uint64_t count = SPI_processed;
  check(call(SPI_finish));
  return count;
}

}  // namespace

Datum Row::operator[](int column) const {
  bool null = false;
  return SPI_getbinval(tuple_, description_, column + 1, &null);
}

bool Row::is_null(int column) const { return heap_attisnull(tuple_, column + 1, description_); }

uint64_t system_sql(const std::string& statement, const std::vector<Value>& arguments, const RowReader& read,
                    SnapshotData* snapshot) {
  check_version();
  Parameters parameters(arguments);
  uint64_t count = 0;
  run_as_system([&] {
    check(call(SPI_connect));
    SPIPlanPtr plan = call(SPI_prepare, statement.c_str(), parameters.count, parameters.types.data());
    // Registered, so that TOAST values can be read until the end.
    Snapshot view = call([&] { return RegisterSnapshot(snapshot != nullptr ? snapshot : fresh_snapshot()); });
    check(call(SPI_execute_snapshot, plan, parameters.values.data(), parameters.nulls.data(), view, InvalidSnapshot,
               IsInParallelMode(), true, 0));
    count = SPI_processed;
    const SPITupleTable* rows = SPI_tuptable;
    for (uint64_t i = 0; read && i < count; ++i) read(Row(rows->vals[i], rows->tupdesc));
    call(UnregisterSnapshot, view);
    check(call(SPI_finish));
  });
  return count;
}

std::vector<Oid> system_oids(const std::string& statement, const std::vector<Value>& arguments) {
  std::vector<Oid> oids;
  system_sql(statement, arguments, [&](const Row& row) { oids.push_back(DatumGetObjectId(row[0])); });
  return oids;
}

uint64_t user_sql(const std::string& statement, const std::vector<Value>& arguments,
                  const std::function<void()>& prepare) {
  Parameters parameters(arguments);
  return run_unquoted([&] {
    if (prepare) prepare();
    return call(SPI_execute_with_args, statement.c_str(), parameters.count, parameters.types.data(),
                parameters.values.data(), parameters.nulls.data(), false, 0);
  });
}

uint64_t repeated_sql(const std::string& statement, const std::vector<Value>& arguments) {
  static std::map<std::string, SPIPlanPtr> plans;
  Parameters parameters(arguments);
  return run_unquoted([&] {
    SPIPlanPtr& plan = plans[statement];
    if (plan == nullptr) {
      SPIPlanPtr made = call(SPI_prepare_cursor, statement.c_str(), parameters.count, parameters.types.data(),
                             CURSOR_OPT_GENERIC_PLAN);
      check(call(SPI_keepplan, made));
      plan = made;
    }
    return call(SPI_execute_plan, plan, parameters.values.data(), parameters.nulls.data(), false, 0);
  });
}

void drop_relation(const char* kind, Oid relation, bool cascade) {
  try {
    user_sql(fmt::format("DROP {} {}{}", kind, qualified_name(relation), cascade ? " CASCADE" : ""));
  } catch (Error& error) {
    if (error.sqlstate() != ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST) throw;
    throw error.hint("Pass cascade => true to drop those too. The tables of continuous queries stay.");
  }
}

}  // namespace dsms::pg
