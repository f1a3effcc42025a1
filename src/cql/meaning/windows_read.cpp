#include "cql/meaning/windows_read.hpp"

#include "cql/tree/markers.hpp"
#include "cql/tree/pattern_parts.hpp"
#include "pg/calendar.hpp"

namespace dsms::cql {

namespace {

Timing timing_of(const pg::QueryEntry& query) {
  constexpr std::string_view kSetting = "TimeZone=";
  for (const std::string& setting : query.settings) {
    if (pg_strncasecmp(setting.c_str(), kSetting.data(), kSetting.size()) == 0) {
      return {query.tick, pg::calendar_of(setting.substr(kSetting.size()))};
    }
  }
  return {query.tick, pg::session_calendar()};
}

class WindowFinder {
 public:
  WindowFinder(Relations& relations, Reach reach) : relations_(relations), reach_(reach) {}

  void search(const Query* query, const CteLevel* outer, const Timing& timing, const Origin& origin) {
    if (!searched_.insert(query).second) return;
    if (operator_of(query) != Marker::kNone || is_pattern(query)) return found.push_back(unbounded_window());
    const Place place{query, {query->cteList, outer}, timing, origin};
    visit_children(const_cast<Node*>(as_node(query)), [&](Node* child) { search(child, place); });
  }

  void search(const pg::QueryEntry& query) {
    search(relations_[query.definition].definition, nullptr, timing_of(query), Origin());
  }

  Windows found;

 private:
  struct Place {
    const Query* query;
    CteLevel level;
    const Timing& timing;
    const Origin& origin;
  };

  void search(Node* node, const Place& place) {
    const auto* join = DSMS_NODE_IF(JoinExpr, node);
    if (const FuncExpr* marker = join != nullptr ? window_of(place.query, join) : nullptr) {
      found.push_back(read_window(marker, {}, place.timing, place.origin));
    } else if (const auto* reference = DSMS_NODE_IF(RangeTblRef, node)) {
      search(range_entry(place.query, reference->rtindex), place);
    } else if (const auto* subquery = DSMS_NODE_IF(Query, node)) {
      if (reach_ == Reach::kAll) search(subquery, &place.level, place.timing, place.origin);
    } else {
      visit_children(node, [&](Node* child) { search(child, place); });
    }
  }

  void search(const RangeTblEntry* entry, const Place& place) {
    if (entry->rtekind == RTE_SUBQUERY) return search(entry->subquery, &place.level, place.timing, place.origin);
    if (entry->rtekind == RTE_CTE) {
      const CteLevel& owner = place.level.above(entry->ctelevelsup);
      return search(castNode(Query, owner.find(entry->ctename)->ctequery), &owner, place.timing, place.origin);
    }
    if (entry->rtekind != RTE_RELATION) return;
    const RelationInfo& relation = relations_[entry->relid];
    switch (relation.kind) {
      case RelationInfo::Kind::kStream:
      case RelationInfo::Kind::kStreamQuery: return found.push_back(unbounded_window());
      case RelationInfo::Kind::kRelationQuery: return search(relation.query.value());
      case RelationInfo::Kind::kView:
        return search(relation.definition, nullptr, place.timing, place.origin.inside(entry->relid));
      case RelationInfo::Kind::kOther: return;
    }
  }

  Relations& relations_;
  Reach reach_;
  std::set<const Query*> searched_;
};

}  // namespace

Windows windows_read(const Query* query, const CteLevel* outer, const Timing& timing, const Origin& origin,
                     Relations& relations, Reach reach) {
  WindowFinder finder(relations, reach);
  finder.search(query, outer, timing, origin);
  return std::move(finder.found);
}

Windows windows_read(const pg::QueryEntry& query, Relations& relations) {
  WindowFinder finder(relations, Reach::kAll);
  finder.search(query);
  return std::move(finder.found);
}

}  // namespace dsms::cql
