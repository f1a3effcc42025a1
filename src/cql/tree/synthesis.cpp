#include "cql/tree/synthesis.hpp"
#include "pg/version.hpp"

extern "C" {
#include <catalog/pg_type_d.h>
#include <nodes/makefuncs.h>
#include <nodes/nodeFuncs.h>
#include <parser/parse_relation.h>
#include <utils/lsyscache.h>
}

namespace dsms::cql {

Node* make_column(size_t number, const engine::SqlType& type) {
  return as_node(pg::call(makeVar, 1, static_cast<AttrNumber>(number), type.oid, type.modifier, type.collation, 0));
}

Node* make_null(const Node* like) {
  return as_node(pg::call([&] { return makeNullConst(exprType(like), exprTypmod(like), exprCollation(like)); }));
}

Node* make_not_null_test(Node* value) {
  NullTest* test = pg::call([] { return makeNode(NullTest); });
  test->arg = reinterpret_cast<Expr*>(value);
  test->nulltesttype = IS_NOT_NULL;
  test->location = -1;
  return as_node(test);
}

Node* make_record(const Nodes& values) {
  RowExpr* record = pg::call([] { return makeNode(RowExpr); });
  record->args = list_of(values);
  record->row_typeid = RECORDOID;
  record->row_format = COERCE_EXPLICIT_CALL;
  record->location = -1;
  for (size_t number = 1; number <= values.size(); ++number) {
    append(record->colnames, pg::call([&] { return makeString(psprintf("f%zu", number)); }));
  }
  return as_node(record);
}

Node* make_field(Node* record, size_t number, const Node* like) {
  return pg::call([&] {
    FieldSelect* field = makeNode(FieldSelect);
    field->arg = reinterpret_cast<Expr*>(record);
    field->fieldnum = static_cast<AttrNumber>(number);
    field->resulttype = exprType(like);
    field->resulttypmod = exprTypmod(like);
    field->resultcollid = exprCollation(like);
    return as_node(field);
  });
}

Node* make_reference(int range) {
  RangeTblRef* reference = pg::call([] { return makeNode(RangeTblRef); });
  reference->rtindex = range;
  return as_node(reference);
}

TargetEntry* make_target(Node* value, size_t number) {
  return pg::call([&] {
    return makeTargetEntry(reinterpret_cast<Expr*>(value), static_cast<AttrNumber>(number),
                           psprintf("column%zu", number), false);
  });
}

Node* make_call(Oid function, const Nodes& arguments) {
  List* list = list_of(arguments);
  return as_node(pg::call([&] {
    return makeFuncExpr(function, get_func_rettype(function), list, InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
  }));
}

Query* make_select(const Nodes& values, RangeTblEntry* entry, Node* condition) {
  if (values.size() > MaxTupleAttributeNumber) {
    throw pg::Error(ERRCODE_TOO_MANY_COLUMNS,
                    fmt::format("the general operator can give at most {} columns", MaxTupleAttributeNumber));
  }
  Query* query = pg::call([] { return makeNode(Query); });
  query->commandType = CMD_SELECT;
  query->canSetTag = true;
  query->hasSubLinks = true;
  for (Node* value : values) append(query->targetList, make_target(value, list_length(query->targetList) + 1));
  List* from = NIL;
  if (entry != nullptr) {
    append(query->rtable, entry);
    append(from, make_reference(1));
  }
  query->jointree = pg::call(makeFromExpr, from, condition);
  return query;
}

std::vector<Var*> columns_of_entry(const RangeTblEntry* entry, int index) {
  List* list = NIL;
  pg::call(pg::expand_entry, const_cast<RangeTblEntry*>(entry), index, -1, false, nullptr, &list);
  std::vector<Var*> columns;
  for (Var* column : pg::Elements<Var>(list)) columns.push_back(column);
  return columns;
}

Query* make_cte_reader(List* ctes, const RangeTblEntry* entry) {
  RangeTblEntry* own = copy_of(entry);
  own->ctelevelsup = 0;
  Nodes columns;
  for (Var* column : columns_of_entry(own, 1)) columns.push_back(as_node(column));
  Query* query = make_select(columns, own);
  query->cteList = ctes;
  query->hasRecursive = true;
  return query;
}

}  // namespace dsms::cql
