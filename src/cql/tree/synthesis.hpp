// The trees that the binder makes up, to hand parts of a query to PostgreSQL.
#pragma once

#include "cql/tree/tree.hpp"
#include "engine/data/type.hpp"

namespace dsms::cql {

// Column `number`, from 1, of the first entry in the range table.
Node* make_column(size_t number, const engine::SqlType& type);
Node* make_null(const Node* like);
Node* make_not_null_test(Node* value);
// ROW(values), and its field `number`, from 1.
Node* make_record(const Nodes& values);
Node* make_field(Node* record, size_t number, const Node* like);
Node* make_reference(int range);
TargetEntry* make_target(Node* value, size_t number);
// A call of a function that takes and gives nothing collatable.
Node* make_call(Oid function, const Nodes& arguments);

// SELECT values [FROM entry] [WHERE condition]
Query* make_select(const Nodes& values, RangeTblEntry* entry = nullptr, Node* condition = nullptr);

// The entry's columns, but for dropped ones, where it has that index in the range table.
std::vector<Var*> columns_of_entry(const RangeTblEntry* entry, int index);

// WITH ctes SELECT * FROM entry, for an entry that reads one of them.
Query* make_cte_reader(List* ctes, const RangeTblEntry* entry);

}  // namespace dsms::cql
