#include "cql/syntax/other_columns.hpp"

#include "cql/syntax/rewrite_pattern.hpp"

extern "C" {
#include <parser/parse_node.h>
}

namespace dsms::cql {

void OtherColumns::note(const SelectStmt* select) {
  std::set<std::string_view> listed;
  for (const ResTarget* target : pg::Elements<ResTarget>(select->targetList)) {
    const auto* reference = DSMS_NODE_IF(ColumnRef, target->val);
    if (reference == nullptr || target->name != nullptr) continue;
    if (const auto* column = DSMS_NODE_IF(String, llast(reference->fields))) {
      listed.insert(column->sval);
    } else if (const auto* table = DSMS_NODE_IF(String, linitial(reference->fields))) {
      if (strcmp(table->sval, kOtherColumns) == 0) left_out_[reference] = listed;
    }
  }
}

void OtherColumns::provide(ParseState* state, const ColumnRef* reference) const {
  const auto found = left_out_.find(reference);
  if (found == left_out_.end() || state->p_namespace == NIL) return;
  const auto* input = static_cast<ParseNamespaceItem*>(linitial(state->p_namespace));
  const int count = list_length(input->p_names->colnames);
  auto* other = static_cast<ParseNamespaceItem*>(pg::call(palloc, sizeof(ParseNamespaceItem)));
  *other = *input;
  other->p_cols_visible = false;
  other->p_names = copy_of(input->p_names);
  other->p_names->aliasname = pg::call(pstrdup, kOtherColumns);
  other->p_nscolumns = static_cast<ParseNamespaceColumn*>(pg::call(palloc, count * sizeof(ParseNamespaceColumn)));
  for (int column = 0; column < count; ++column) {
    other->p_nscolumns[column] = input->p_nscolumns[column];
    other->p_nscolumns[column].p_dontexpand |=
        found->second.contains(strVal(list_nth(input->p_names->colnames, column)));
  }
  state->p_namespace = pg::call(lappend, state->p_namespace, other);
}

bool OtherColumns::is_second_name(const ParseNamespaceItem* item) {
  return strcmp(item->p_names->aliasname, kOtherColumns) == 0;
}

}  // namespace dsms::cql
