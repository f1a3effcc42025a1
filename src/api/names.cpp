#include "api/names.hpp"

#include "pg/guard.hpp"
#include "pg/identity.hpp"
#include "pg/values.hpp"

extern "C" {
#include <catalog/namespace.h>
#include <commands/tablecmds.h>
#include <miscadmin.h>
#include <utils/acl.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
#include <utils/varlena.h>
}

namespace dsms::api {

namespace {

RangeVar* parse_name(const std::string& name) {
  try {
    return pg::call([&] { return makeRangeVarFromNameList(textToQualifiedNameList(cstring_to_text(name.c_str()))); });
  } catch (const pg::Error& error) {
    if (error.sqlstate() != ERRCODE_INVALID_NAME) throw;
    throw pg::Error(ERRCODE_INVALID_NAME, fmt::format("invalid name: \"{}\"", name))
        .hint("Put double quotes round a name that has spaces or capitals.");
  }
}

void check_may_write() { pg::call(PreventCommandIfReadOnly, "a change to a stream or continuous query"); }

}  // namespace

NewName::NewName(const std::string& text) {
  check_may_write();
  RangeVar* relation = parse_name(text);
  schema = pg::call(RangeVarGetAndCheckCreationNamespace, relation, NoLock, nullptr);
  name = relation->relname;
  if (pg::call(isAnyTempNamespace, schema)) {
    throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED, "streams and continuous queries cannot be temporary");
  }
}

std::string NewName::qualified() const {
  return pg::call(quote_qualified_identifier, pg::call(get_namespace_name, schema), name.c_str());
}

Oid NewName::holder() const { return pg::call(get_relname_relid, name.c_str(), schema); }

Oid owned_relation(const std::string& name, LOCKMODE lock) {
  if (lock > AccessShareLock) check_may_write();
  return pg::call(RangeVarGetRelidExtended, parse_name(name), lock, 0, RangeVarCallbackOwnsRelation, nullptr);
}

pg::StreamEntry owned_stream(const std::string& name, LOCKMODE lock) {
  const Oid relation = owned_relation(name, lock);
  if (const auto stream = pg::find_stream(relation)) return *stream;
  throw pg::Error(ERRCODE_WRONG_OBJECT_TYPE, fmt::format("\"{}\" is not a stream", pg::name_of(relation)));
}

pg::QueryEntry owned_query(const std::string& name, LOCKMODE lock) {
  const Oid relation = owned_relation(name, lock);
  if (const auto query = pg::find_query(relation)) return *query;
  throw pg::Error(ERRCODE_WRONG_OBJECT_TYPE, fmt::format("\"{}\" is not a continuous query", pg::name_of(relation)));
}

Oid find_relation(const std::string& text) {
  List* parts = NIL;
  const bool is_name = pg::call([&] { return SplitIdentifierString(pstrdup(text.c_str()), '.', &parts); });
  if (!is_name || parts == NIL || list_length(parts) > 2) return InvalidOid;
  return pg::call(RangeVarGetRelidExtended, parse_name(text), AccessShareLock, RVR_MISSING_OK, nullptr, nullptr);
}

Oid relation_of(const RangeVar* name) {
  return pg::call(RangeVarGetRelidExtended, name, NoLock, RVR_MISSING_OK, nullptr, nullptr);
}

bool owns(Oid relation) {
  const Oid owner = pg::owner_of(relation);
  return owner != InvalidOid && pg::call(has_privs_of_role, GetUserId(), owner);
}

bool may_see(Oid relation) {
  bool is_missing = false;
  return owns(relation) || pg::call([&] {
           return pg_class_aclcheck_ext(relation, GetUserId(), ACL_SELECT, &is_missing) == ACLCHECK_OK ||
                  pg_attribute_aclcheck_all(relation, GetUserId(), ACL_SELECT, ACLMASK_ANY) == ACLCHECK_OK;
         });
}

std::string shown_name(Oid relation) {
  return pg::call([&] { return DatumGetCString(DirectFunctionCall1(regclassout, ObjectIdGetDatum(relation))); });
}

}  // namespace dsms::api
