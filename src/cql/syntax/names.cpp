#include "cql/syntax/names.hpp"

extern "C" {
#include <catalog/namespace.h>
#include <catalog/pg_proc_d.h>
#include <nodes/value.h>
#include <utils/lsyscache.h>
}

namespace dsms::cql {

std::string name_of(const Token& word) {
  if (!word.text.starts_with('"')) return word.folded;
  std::string name;
  for (size_t place = 1; place + 1 < word.text.size(); place += word.text[place] == '"' ? 2 : 1) {
    name += word.text[place];
  }
  return name;
}

bool names_aggregate(const std::string& schema, const std::string& name) {
  return pg::call([&] {
    List* names = schema.empty() ? NIL : lappend(NIL, makeString(pstrdup(schema.c_str())));
    names = lappend(names, makeString(pstrdup(name.c_str())));
    FuncCandidateList each = FuncnameGetCandidates(names, -1, NIL, false, false, false, true);
    while (each != nullptr && !(OidIsValid(each->oid) && get_func_prokind(each->oid) == PROKIND_AGGREGATE))
      each = each->next;
    return each != nullptr;
  });
}

}  // namespace dsms::cql
