#include "cql/bind/packing.hpp"

#include "cql/bind/branches.hpp"
#include "cql/tree/synthesis.hpp"

extern "C" {
#include <catalog/pg_type_d.h>
}

namespace dsms::cql {

namespace {

class Packer {
 public:
  // What the call reads in its place.
  Node* pack(Node* argument) {
    if (IsA(argument, Const)) return argument;
    packed_.push_back(argument);
    return make_field(record_, packed_.size(), argument);
  }

  Node* finish(Expr*& filter) const {
    if (filter == nullptr) return make_record(packed_);
    return null_unless(as_node(std::exchange(filter, reinterpret_cast<Expr*>(make_not_null_test(record_)))),
                       make_record(packed_));
  }

 private:
  Node* record_ = make_column(1, {RECORDOID, -1, InvalidOid});
  Nodes packed_;
};

}  // namespace

Node* pack_arguments(WindowFunc* call) {
  Packer packer;
  for (int place = 0; place < list_length(call->args); ++place) {
    void*& argument = list_nth_cell(call->args, place)->ptr_value;
    argument = packer.pack(static_cast<Node*>(argument));
  }
  return packer.finish(call->aggfilter);
}

Node* pack_arguments(Aggref* call) {
  Packer packer;
  for (TargetEntry* argument : pg::Elements<TargetEntry>(call->args)) {
    argument->expr = reinterpret_cast<Expr*>(packer.pack(as_node(argument->expr)));
  }
  return packer.finish(call->aggfilter);
}

}  // namespace dsms::cql
