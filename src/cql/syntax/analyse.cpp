#include "cql/syntax/analyse.hpp"

#include <algorithm>
#include <map>

#include "cql/meaning/relations.hpp"
#include "cql/syntax/other_columns.hpp"
#include "cql/tree/markers.hpp"

extern "C" {
#include <catalog/namespace.h>
#include <nodes/makefuncs.h>
#include <parser/analyze.h>
#include <parser/parse_relation.h>
#include <parser/parser.h>
#include <utils/lsyscache.h>
}

namespace dsms::cql {

namespace {

// The analyser takes quadratic time in these, and cannot be cancelled meanwhile.
constexpr size_t kMostItems = 2000;

// (SELECT columns FROM table) alias, for all the columns of a stream query's table but the instant.
Node* without_instant(RangeVar* table, Oid oid, int columns) {
  SelectStmt* select = makeNode(SelectStmt);
  for (int column = 1; column <= columns; ++column) {
    ColumnRef* reference = makeNode(ColumnRef);
    reference->fields = lappend(NIL, makeString(get_attname(oid, static_cast<AttrNumber>(column + 1), false)));
    reference->location = table->location;
    ResTarget* target = makeNode(ResTarget);
    target->val = as_node(reference);
    target->location = table->location;
    select->targetList = lappend(select->targetList, target);
  }
  select->fromClause = lappend(NIL, table);
  RangeSubselect* subquery = makeNode(RangeSubselect);
  subquery->subquery = as_node(select);
  subquery->alias = table->alias != nullptr ? table->alias : makeAlias(table->relname, NIL);
  table->alias = makeAlias(subquery->alias->aliasname, NIL);
  return as_node(subquery);
}

bool has_column(const ParseNamespaceItem* item, std::string_view column) {
  for (const Node* name : pg::Elements<Node>(item->p_names->colnames)) {
    if (DSMS_NODE_IF(String, name)->sval == column) return true;
  }
  return false;
}

// Whether the extension has a function of this bare name, and the search path has none.
bool needs_schema(List* name) {
  return list_length(name) == 1 && pg::call([&] {
           const auto exists = [](List* names) {
             return FuncnameGetCandidates(names, -1, NIL, false, false, false, true) != nullptr;
           };
           return !exists(name) && exists(lcons(makeString(pstrdup(kSchema)), list_copy(name)));
         });
}

class Analyser {
 public:
  explicit Analyser(Text& text) : text_(text), origin_(&text) {}

  Query* run() {
    RawStmt* statement = nullptr;
    const char* sql = text_.sql().c_str();
    text_.parse([&] { statement = linitial_node(RawStmt, raw_parser(sql, RAW_PARSE_DEFAULT)); });
    require_select(statement->stmt, 0);
    prepare(statement->stmt);
    Query* query = nullptr;
    try {
      text_.parse([&] { query = parse_analyze_withcb(statement, sql, install_hook, this, nullptr); });
    } catch (pg::Error& error) {
      const auto call = calls_of_bare_names_.find(error.data().internalpos);
      if (error.sqlstate() == ERRCODE_UNDEFINED_FUNCTION && call != calls_of_bare_names_.end()) {
        error.hint(fmt::format("Write {}.{}().", kSchema, call->second));
      }
      if (!is_about_ungrouped_instant(error)) throw;
      throw pg::Error(ERRCODE_GROUPING_ERROR,
                      "column \"instant\" must appear in the GROUP BY clause or be used in an aggregate function")
          .cursor(text_.tokens().cql(), error.data().internalpos);
    }
    return in_common_shape(query);
  }

 private:
  void require_select(const Node* statement, int location) const {
    const auto* select = DSMS_NODE_IF(SelectStmt, statement);
    if (select != nullptr && select->intoClause == nullptr) return;
    throw origin_.at(select != nullptr ? select->intoClause->rel->location : location,
                     pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED, "a continuous query must be a SELECT that only reads")
                         .hint("Its results go to a table with the query's name. A trigger there can act on them."));
  }

  // Walks the raw tree, to refuse what writes and to look at the names in FROM.
  void prepare(Node* node) {
    const size_t visible_ctes = ctes_.size();
    auto* select = DSMS_NODE_IF(SelectStmt, node);
    if (select != nullptr) {
      require_select(node, -1);
      other_columns_.note(select);
      if (select->withClause != nullptr) prepare_ctes(select->withClause);
    }
    if (const auto* call = DSMS_NODE_IF(FuncCall, node); call != nullptr && call->location >= 0) note_call(call);
    visit_raw_children(node, [&](Node* child) {
      if (!IsA(child, WithClause)) prepare(child);
    });
    if (select != nullptr) {
      for (int item = 0; item < list_length(select->fromClause); ++item) {
        void*& slot = list_nth_cell(select->fromClause, item)->ptr_value;
        slot = prepare_item(static_cast<Node*>(slot));
      }
    } else if (auto* join = DSMS_NODE_IF(JoinExpr, node)) {
      join->larg = prepare_item(join->larg);
      join->rarg = prepare_item(join->rarg);
    }
    ctes_.resize(visible_ctes);
  }

  void note_call(const FuncCall* call) {
    if (!needs_schema(call->funcname)) return;
    calls_of_bare_names_[text_.position_in_cql(call->location)] = strVal(linitial(call->funcname));
  }

  void prepare_ctes(const WithClause* with) {
    const pg::Elements<CommonTableExpr> ctes(with->ctes);
    if (with->recursive) {
      for (const CommonTableExpr* cte : ctes) ctes_.emplace_back(cte->ctename);
    }
    for (const CommonTableExpr* cte : ctes) {
      require_select(cte->ctequery, cte->location);
      prepare(cte->ctequery);
      ctes_.emplace_back(cte->ctename);
    }
  }

  Node* prepare_item(Node* item) {
    if (!IsA(item, JoinExpr) && ++items_ > kMostItems) {
      throw origin_.at(location_of(item), pg::Error(ERRCODE_STATEMENT_TOO_COMPLEX,
                                                    fmt::format("query has more than {} items in FROM", kMostItems))
                                              .hint("Divide it into several queries."));
    }
    auto* table = DSMS_NODE_IF(RangeVar, item);
    if (table == nullptr) return item;
    if (table->schemaname == nullptr && std::ranges::find(ctes_, table->relname) != ctes_.end()) return item;
    Oid oid = InvalidOid;
    try {
      oid = pg::call([&] { return RangeVarGetRelid(table, AccessShareLock, true); });
    } catch (const pg::Error& error) {
      throw origin_.at(table->location, error);
    }
    if (!OidIsValid(oid)) return item;
    text_.note_relation(oid, table->location);
    const RelationInfo& relation = relations_[oid];
    if (relation.kind != RelationInfo::Kind::kStreamQuery) return item;
    const size_t columns = output_columns(relations_[relation.query->definition].definition).size();
    return pg::call(without_instant, table, oid, static_cast<int>(columns));
  }

  static void install_hook(ParseState* state, void* analyser) {
    state->p_ref_hook_state = analyser;
    state->p_pre_columnref_hook = [](ParseState* inner, ColumnRef* reference) {
      return pg::entry([&] {
        auto* self = static_cast<Analyser*>(inner->p_ref_hook_state);
        self->other_columns_.provide(inner, reference);
        return self->resolve(inner, reference);
      });
    };
  }

  // Answers only where the name is the hidden instant of a stream.
  Node* resolve(const ParseState* state, const ColumnRef* reference) {
    const auto* column = DSMS_NODE_IF(String, llast(reference->fields));
    const int names = list_length(reference->fields);
    if (column == nullptr || strcmp(column->sval, kInstantColumn) != 0 || names > 2) return nullptr;
    const char* qualifier = names == 2 ? strVal(linitial(reference->fields)) : nullptr;

    std::vector<CteLevel> levels;
    for (const ParseState* level = state; level != nullptr; level = level->parentParseState) {
      levels.push_back({level->p_ctenamespace, nullptr});
    }
    for (size_t up = 1; up < levels.size(); ++up) levels[up - 1].outer = &levels[up];

    for (Index up = 0; state != nullptr; state = state->parentParseState, ++up) {
      const Matches matches = match(state, qualifier, levels[up]);
      if (matches.streams.empty() && matches.is_ordinary) return nullptr;
      if (matches.streams.empty()) continue;
      if (matches.streams.size() > 1 || matches.is_ordinary) {
        throw origin_.at(reference->location,
                         pg::Error(ERRCODE_AMBIGUOUS_COLUMN, "column reference \"instant\" is ambiguous"));
      }
      const ParseNamespaceItem* stream = matches.streams.front();
      Var* row = pg::call(makeWholeRowVar, stream->p_rte, stream->p_rtindex, up, false);
      row->location = reference->location;
      instants_.push_back(row->location);
      return make_instant(row);
    }
    return nullptr;
  }

  struct Matches {
    std::vector<const ParseNamespaceItem*> streams;
    bool is_ordinary = false;  // PostgreSQL would stop its search at this level
  };

  Matches match(const ParseState* state, const char* qualifier, const CteLevel& level) {
    Matches matches;
    for (const ParseNamespaceItem* item : pg::Elements<ParseNamespaceItem>(state->p_namespace)) {
      if ((item->p_lateral_only && !state->p_lateral_active) || OtherColumns::is_second_name(item)) continue;
      if (qualifier != nullptr && (!item->p_rel_visible || strcmp(item->p_names->aliasname, qualifier) != 0)) continue;
      const bool has_its_own = has_column(item, kInstantColumn);
      if (!has_its_own && is_derived_stream(item->p_rte, level)) {
        matches.streams.push_back(item);
      } else if (has_its_own || qualifier != nullptr) {
        matches.is_ordinary = true;
      }
    }
    return matches;
  }

  bool is_derived_stream(const RangeTblEntry* entry, const CteLevel& level) {
    if (entry->rtekind == RTE_RELATION && relations_[entry->relid].kind != RelationInfo::Kind::kView) return false;
    return relations_.gives_stream(entry, level);
  }

  // PostgreSQL's message would name the marker's argument.
  bool is_about_ungrouped_instant(const pg::Error& error) const {
    return error.sqlstate() == ERRCODE_GROUPING_ERROR && std::ranges::any_of(instants_, [&](int location) {
             return text_.position_in_cql(location) == error.data().internalpos;
           });
  }

  Text& text_;
  Origin origin_;
  Relations relations_;
  OtherColumns other_columns_;
  size_t items_ = 0;
  std::map<int, std::string> calls_of_bare_names_;  // by position in the user's text
  std::vector<std::string_view> ctes_;
  std::vector<int> instants_;  // their locations
};

}  // namespace

Query* analyse(Text& text) { return Analyser(text).run(); }

}  // namespace dsms::cql
