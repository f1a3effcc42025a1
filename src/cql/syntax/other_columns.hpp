// ALL ROWS PER MATCH ends in the columns of its input that are not keys. SQL has no star that leaves some out, so the
// analyser is given a second name for the input, whose star does.
#pragma once

#include <map>
#include <set>
#include <string_view>

#include "cql/tree/tree.hpp"

struct ParseNamespaceItem;
struct ParseState;

namespace dsms::cql {

class OtherColumns {
 public:
  // For each SELECT of the raw tree.
  void note(const SelectStmt* select);
  // For each reference, before the analyser looks it up.
  void provide(ParseState* state, const ColumnRef* reference) const;
  static bool is_second_name(const ParseNamespaceItem* item);

 private:
  std::map<const ColumnRef*, std::set<std::string_view>> left_out_;  // by each such star
};

}  // namespace dsms::cql
