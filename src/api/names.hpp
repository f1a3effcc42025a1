// From the names that users give to streams, views and queries. They follow SQL's rules.
#pragma once

#include "pg/catalog.hpp"

extern "C" {
#include <storage/lockdefs.h>
}

struct RangeVar;

namespace dsms::api {

struct NewName {
  // Checks that the user may create a relation of that name.
  explicit NewName(const std::string& text);

  std::string qualified() const;
  // InvalidOid if the name is free.
  Oid holder() const;

  Oid schema = InvalidOid;
  std::string name;
};

// These check that the user owns it, and then lock it.
Oid owned_relation(const std::string& name, LOCKMODE lock);
pg::StreamEntry owned_stream(const std::string& name, LOCKMODE lock);
pg::QueryEntry owned_query(const std::string& name, LOCKMODE lock);

// InvalidOid if the text is not a name, or nothing has it.
Oid find_relation(const std::string& text);

// The same for a name in a statement. It takes no lock.
Oid relation_of(const RangeVar* name);

bool owns(Oid relation);
// The user owns it, or may read some column of it.
bool may_see(Oid relation);
// With its schema, if the search path does not find it.
std::string shown_name(Oid relation);

}  // namespace dsms::api
