#include "cql/syntax/level_axes.hpp"

#include <algorithm>
#include <charconv>

#include "cql/syntax/names.hpp"
#include "pg/sql.hpp"

namespace dsms::cql {

namespace {

class AxisFinder {
 public:
  AxisFinder(const Tokens& tokens, Cube& cube) : tokens_(tokens), cube_(cube) {}

  Axes find(const LevelClauses& clauses) {
    for (const Span item : clauses.items) read_item(item);
    for (const Descendants& descendants : clauses.drilldowns) read_descendants(descendants);
    for (const Span span : {clauses.joins, clauses.where}) levels_in(span);
    for (const Span key : clauses.group_by) levels_in(key);
    note_attributes(clauses.having);
    for (const Axis& axis : found_.axes) decide_on_join(*axis.dimension, clauses);
    const auto is_time = [](const Axis& axis) { return axis.dimension->kind == Dimension::Kind::kTime; };
    if (tokens_[clauses.mode].is("periodic") && std::ranges::none_of(found_.axes, is_time)) {
      throw tokens_.error_at(clauses.mode, ERRCODE_GROUPING_ERROR, "SELECT PERIODIC needs a level of time")
          .detail("Without one, no value is ever final.")
          .hint("Add second, minute, hour, day, week, month, quarter or year to the select list.");
    }
    return std::move(found_);
  }

 private:
  // It errs towards the join: any word that could be such a name counts.
  void decide_on_join(Dimension& table, const LevelClauses& clauses) {
    if (table.kind != Dimension::Kind::kTable || table.hierarchy->matches_networks()) return;
    const auto may_read_table = [&](size_t token) {
      const std::string name = identifier_at(tokens_, token);
      return name == table.name || tokens_[token].is("natural") || tokens_[token].folded.starts_with("u&") ||
             std::ranges::any_of(table.levels,
                                 [&](const Level& level) { return level.height > 0 && level.name == name; });
    };
    std::vector<Span> spans = clauses.group_by;
    spans.insert(spans.end(), {clauses.joins, clauses.where});
    spans.insert(spans.end(), of_readings_.begin(), of_readings_.end());
    table.is_joined = std::ranges::any_of(spans, [&](Span span) {
      size_t token = span.begin;
      while (token < span.end && !may_read_table(token)) ++token;
      return token < span.end;
    });
  }

  std::vector<Level*> levels_in(Span span) {
    std::vector<Level*> levels;
    for (size_t token = span.begin; token < span.end; ++token) {
      if (const std::optional<Mention> mention = cube_.mention_at(token)) levels.push_back(mention->level);
    }
    return levels;
  }

  // Where it matters which hierarchy a column stands for.
  Level* only_level(const Mention& mention, size_t token) const {
    if (mention.rival != nullptr) throw ambiguous_level(tokens_, token, *mention.level, *mention.rival);
    return mention.level;
  }

  // The level, if the tokens name one and nothing else.
  Level* level_named(Span span) {
    const std::optional<Mention> mention = cube_.mention_at(span.begin);
    return mention && mention->end == span.end ? only_level(*mention, span.begin) : nullptr;
  }

  bool holds_aggregated_values(size_t open) const {
    if (!tokens_[open].is("(") || !tokens_[open - 1].is_word()) return false;
    const std::string schema = tokens_[open - 2].is(".") ? name_of(tokens_[open - 3]) : "";
    return tokens_[open - 1].is_any({"filter", "group"}) || names_aggregate(schema, name_of(tokens_[open - 1]));
  }

  // With `upper`, the span is about the rows of that level.
  void note_attributes(Span span, const Level* upper = nullptr) {
    levels_in(span);
    for (size_t token = span.begin; token < span.end; ++token) {
      if (holds_aggregated_values(token)) token = of_readings_.emplace_back(Span{token, tokens_[token].partner}).end;
      const std::optional<Mention> mention = cube_.mention_at(token);
      if (!mention) continue;
      const Level* level = *found_.attributes.insert(mention->level).first;
      if (upper == nullptr || level->dimension != upper->dimension || level == upper || upper->is_under(*level))
        continue;
      throw tokens_
          .error_at(token, ERRCODE_GROUPING_ERROR,
                    fmt::format("this condition is on level \"{}\", which has no one \"{}\"", upper->name, level->name))
          .hint("Put a condition on the finer rows in HAVING.");
    }
  }

  Axis& axis_of(Dimension* dimension) {
    const auto axis = std::ranges::find(found_.axes, dimension, &Axis::dimension);
    return axis != found_.axes.end() ? *axis : found_.axes.emplace_back(Axis{dimension});
  }

  void add(Stratum stratum) {
    std::vector<Stratum>& strata = axis_of(stratum.level->dimension).strata;
    const auto same = std::ranges::find_if(strata, [&](const Stratum& other) {
      return other.level == stratum.level && other.when.empty() == stratum.when.empty();
    });
    if (same == strata.end()) return strata.push_back(std::move(stratum));
    if (stratum.when.empty()) return same->under.push_back(stratum.under.front());
    throw tokens_
        .error_at(stratum.when.begin - 1, ERRCODE_FEATURE_NOT_SUPPORTED,
                  fmt::format("only one drilldown to level \"{}\" can have WHEN", stratum.level->name))
        .hint("Join the conditions with OR. They can test the member too.");
  }

  // Whether all that is left of the item is a name for it.
  bool only_alias_follows(size_t next, Span item) const {
    if (next + 2 == item.end) return tokens_[next].is("as") && tokens_[next + 1].is_word();
    return next == item.end || (next + 1 == item.end && tokens_[next].kind == Token::Kind::kName);
  }

  void read_item(Span item) {
    const std::optional<Mention> mention = cube_.mention_at(item.begin);
    if (mention && only_alias_follows(mention->end, item)) {
      add({only_level(*mention, item.begin), item.begin, {{mention->level}}});
      Axis& axis = axis_of(mention->level->dimension);
      axis.item = axis.item.value_or(found_.items.size());
      if (mention->end < item.end) {
        if (axis.alias) throw second_alias(item.end - 1, axis);
        axis.alias = item.end - 1;
      }
      return found_.items.push_back({{item.begin, mention->end}, Item::Kind::kLevel});
    }
    const size_t after_name = tokens_.after_name(item.begin);
    if (cube_.may_be_value(item.begin) && only_alias_follows(after_name, item)) {
      return found_.items.push_back({{item.begin, after_name}, Item::Kind::kColumn});
    }
    note_attributes(item);
    found_.items.push_back({item});
  }

  pg::Error second_alias(size_t token, const Axis& axis) const {
    return tokens_
        .error_at(token, ERRCODE_DUPLICATE_ALIAS,
                  fmt::format("the column of dimension \"{}\" has two names", axis.dimension->name))
        .detail("All levels of a dimension share one column.");
  }

  void read_descendants(const Descendants& descendants) {
    Level* level = level_named(descendants.level);
    if (level == nullptr) {
      throw tokens_.error_at(descendants.level.begin, ERRCODE_UNDEFINED_OBJECT, "DESCENDANTS needs a level here")
          .hint("Levels are those in dsms.hierarchies, the units of time, and prefixes such as src/24.");
    }
    const Members members = read_members(descendants.members, *level);
    of_readings_.push_back(members.condition);
    note_attributes(descendants.condition, members.level);
    add({level, descendants.level.begin, {members}, descendants.condition});
  }

  void require_above(const Level& upper, const Level& level, size_t token) const {
    if (level.is_under(upper)) return;
    throw tokens_.error_at(token, ERRCODE_INVALID_PARAMETER_VALUE,
                           fmt::format("level \"{}\" is not above level \"{}\" of dimension \"{}\"", upper.name,
                                       level.name, level.dimension->name));
  }

  Members read_members(Span span, const Level& level) {
    const Token::Kind first = tokens_[span.begin].kind;
    if (span.end == span.begin + 1 && (first == Token::Kind::kString || first == Token::Kind::kNumber)) {
      Level& upper = Cube::use(level_of_literal(span.begin, level), span.begin);
      require_above(upper, level, span.begin);
      return {&upper, span};
    }
    // A condition on anything else would leave out some of a member's readings.
    Level* finest = nullptr;
    for (size_t token = span.begin; token < span.end; ++token) {
      if (const std::optional<Mention> mention = cube_.mention_at(token)) {
        require_above(*mention->level, level, token);
        if (finest == nullptr || mention->level->is_under(*finest)) finest = mention->level;
      } else if (cube_.column_at(token).first != nullptr) {
        throw no_members(token);
      }
    }
    if (finest == nullptr) throw no_members(span.begin);
    return {finest, {}, level_named(span) != nullptr ? Span() : span};
  }

  pg::Error no_members(size_t token) const {
    return tokens_
        .error_at(token, ERRCODE_INVALID_PARAMETER_VALUE,
                  "DESCENDANTS needs a member, a level, or a condition on levels here")
        .hint("Put a condition on readings in WHERE, and one on aggregates after WHEN.");
  }

  Level& level_of_literal(size_t token, const Level& level) {
    Dimension& dimension = *level.dimension;
    if (dimension.kind == Dimension::Kind::kTable) return level_with_member(token, level);
    if (dimension.kind == Dimension::Kind::kAddress) return level_of_network(token, level);
    using enum engine::TimeUnit;
    const engine::TimeUnit unit = level.unit();
    const engine::TimeUnit above = unit < kDay ? static_cast<engine::TimeUnit>(level.height + 1) : kYear;
    return dimension.levels[static_cast<size_t>(unit == kDay ? kMonth : above)];
  }

  // The other family's length is the level's own, since none of its addresses is in the network.
  Level& level_of_network(size_t token, const Level& level) {
    const std::string& text = tokens_[token].text;
    const bool is_v6 = text.find(':') != std::string::npos;
    const size_t slash = text.find('/');
    int bits = -1;
    if (slash != std::string::npos) std::from_chars(text.data() + slash + 1, text.data() + text.size(), bits);
    if (bits < 0 || bits > (is_v6 ? kBitsInV6 : kBitsInV4)) {
      throw tokens_.error_at(token, ERRCODE_INVALID_TEXT_REPRESENTATION, "DESCENDANTS needs a network here")
          .hint("Write it with its length, as in '10.1.0.0/16'.");
    }
    return cube_.prefix(*level.dimension, std::min({bits, kBitsInV4, is_v6 ? kBitsInV4 - level.height : bits}),
                        std::min(bits, is_v6 ? bits : kBitsInV6 - level.height_in_v6), token);
  }

  Level& level_with_member(size_t token, const Level& level) {
    Dimension& dimension = *level.dimension;
    std::vector<Level*> holders;
    for (size_t height = level.height + 1; height + 1 < dimension.levels.size(); ++height) {
      Level& upper = dimension.levels[height];
      if (pg::user_sql(fmt::format("SELECT FROM {} WHERE {}::text = ({})::text LIMIT 1",
                                   pg::qualified_name(dimension.hierarchy->view), pg::quoted(upper.name),
                                   tokens_[token].text)) > 0) {
        holders.push_back(&upper);
      }
    }
    if (holders.size() == 1) return *holders[0];
    const size_t next = std::min<size_t>(level.height + 1, dimension.levels.size() - 1);
    const Level& example = holders.empty() ? dimension.levels[next] : *holders[0];
    throw tokens_
        .error_at(token, holders.empty() ? ERRCODE_UNDEFINED_OBJECT : ERRCODE_AMBIGUOUS_PARAMETER,
                  fmt::format("{} level above \"{}\" has the member {}", holders.empty() ? "no" : "more than one",
                              level.name, tokens_[token].text))
        .hint(fmt::format("Name its level, as in DESCENDANTS({} = {}, {}).", pg::quoted(example.name),
                          tokens_[token].text, pg::quoted(level.name)));
  }

  const Tokens& tokens_;
  Cube& cube_;
  Axes found_;
  std::vector<Span> of_readings_;  // aggregates' arguments, and conditions on members
};

}  // namespace

Axes find_axes(const Tokens& tokens, const LevelClauses& clauses, Cube& cube) {
  return AxisFinder(tokens, cube).find(clauses);
}

}  // namespace dsms::cql
