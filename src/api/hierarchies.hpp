#pragma once

#include "cql/meaning/hierarchy.hpp"

namespace dsms::api {

// `view` is InvalidOid if nothing has the name.
cql::Hierarchy hierarchy_at(Oid view, const std::string& name);

// For a stream whose time starts again.
void forget_punctuations(Oid stream);
// Drops the tables of punctuations whose hierarchies are gone.
void drop_stray_punctuations();

}  // namespace dsms::api
