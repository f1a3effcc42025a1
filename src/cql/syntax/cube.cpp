#include "cql/syntax/cube.hpp"

#include <algorithm>
#include <charconv>

#include "cql/tree/markers.hpp"
#include "pg/catalog.hpp"
#include "pg/values.hpp"

extern "C" {
#include <catalog/pg_type_d.h>
}

namespace dsms::cql {

std::string identifier_at(const Tokens& tokens, size_t token) {
  const Token& word = tokens[token];
  return word.is_word() && !word.folded.starts_with("u&") ? pg::identifier_of(word.text) : "";
}

pg::Error ambiguous_level(const Tokens& tokens, size_t token, const Level& one, const Level& other) {
  const auto qualified = [](const Level& level) {
    return pg::quoted(level.dimension->name) + "." + pg::quoted(level.name);
  };
  return tokens.error_at(token, ERRCODE_AMBIGUOUS_COLUMN, "two hierarchies have a level of this name")
      .hint(fmt::format("Write {} or {}.", qualified(one), qualified(other)));
}

bool Level::is_under(const Level& other) const {
  if (dimension != other.dimension || this == &other) return false;
  if (dimension->kind == Dimension::Kind::kTime) return engine::nests(unit(), other.unit());
  return height <= other.height && height_in_v6 <= other.height_in_v6;
}

std::optional<size_t> Dimension::first_use() const {
  std::optional<size_t> first;
  for (const Level& level : levels) {
    if (level.first_use && (!first || level.first_use < first)) first = level.first_use;
  }
  return first;
}

Cube::Cube(const Tokens& tokens, Oid stream, std::string alias)
    : tokens_(tokens), alias_(std::move(alias)), columns_(columns_of_relation(stream)) {
  std::optional<Hierarchy> own_time;
  for (const Hierarchy& hierarchy : hierarchies_of(stream)) {
    if (hierarchy.lateness) {
      own_time = hierarchy;
    } else {
      add_table(hierarchy);
    }
  }
  add_time(stream, own_time);
  for (const Column& address : columns_) {
    if (address.type != INETOID) continue;
    Dimension& dimension = dimensions_.emplace_back(Dimension{Dimension::Kind::kAddress, address.name, address.name});
    dimension.levels.push_back({&dimension, "address", column(address.name), INETOID, -1, -1});
  }
}

std::string Cube::column(const std::string& name) const { return pg::quoted(alias_) + "." + pg::quoted(name); }

const Column* Cube::find_column(const std::string& name) const {
  const auto found = std::ranges::find(columns_, name, &Column::name);
  return found == columns_.end() ? nullptr : &*found;
}

// The stream's own columns keep their names.
void Cube::add_level(Dimension& dimension, const std::string& name, Oid type) {
  const int height = static_cast<int>(dimension.levels.size());
  const std::string shown = find_column(name) != nullptr ? fmt::format("dsms_level_{}", height) : name;
  dimension.levels.push_back(
      {&dimension, name, pg::quoted(dimension.name) + "." + pg::quoted(shown), type, height, 0, {}, shown});
}

void Cube::add_table(const Hierarchy& hierarchy) {
  Dimension& dimension = dimensions_.emplace_back(
      Dimension{Dimension::Kind::kTable, pg::name_of(hierarchy.view), hierarchy.column.name, hierarchy});
  for (const Column& level : hierarchy.levels) add_level(dimension, level.name, level.type);
  add_level(dimension, kTopLevel, TEXTOID);
  if (hierarchy.matches_networks()) return;
  // So that a member which the table lacks is still itself.
  dimension.levels[0].sql = column(dimension.column);
  dimension.levels[0].type = hierarchy.column.type;
}

void Cube::add_time(Oid stream, const std::optional<Hierarchy>& own) {
  time_ = &dimensions_.emplace_back(Dimension{Dimension::Kind::kTime, "time", kInstantColumn, own});
  if (own) {
    time_->name = pg::name_of(own->view);
    time_->column = own->column.name;
  } else if (const std::optional<pg::StreamEntry> entry = pg::find_stream(stream)) {
    time_->column = entry->time_column_name;
  }
  for (const std::string_view unit : engine::kTimeUnits) add_level(*time_, std::string(unit), TIMESTAMPTZOID);
}

Level& Cube::use(Level& level, size_t token) {
  level.first_use = std::min(level.first_use.value_or(token), token);
  return level;
}

Level& Cube::prefix(Dimension& addresses, int bits, int bits_in_v6, size_t token) {
  const bool is_one_length = bits == std::min(bits_in_v6, kBitsInV4);
  const std::string name = is_one_length ? fmt::format("/{}", bits_in_v6) : fmt::format("/{}/{}", bits, bits_in_v6);
  if (const auto known = std::ranges::find(addresses.levels, name, &Level::name); known != addresses.levels.end()) {
    return use(*known, token);
  }
  const std::string sql =
      fmt::format(fmt::runtime(bits == bits_in_v6 ? "network(set_masklen({0}, {1}))"
                                                  : "network(CASE WHEN family({0}) = 4 THEN set_masklen({0}, {1}) "
                                                    "ELSE set_masklen({0}, {2}) END)"),
                  column(addresses.column), bits, bits_in_v6);
  return addresses.levels.emplace_back(
      Level{&addresses, name, sql, CIDROID, kBitsInV4 - bits, kBitsInV6 - bits_in_v6, token});
}

// Not so `x::name`, `AS name`, `extract(name FROM`, `interval '1' name` or `day TO name`.
bool Cube::may_be_value(size_t token) const {
  if (tokens_[token].kind != Token::Kind::kName) return false;
  const Token& before = tokens_[token - 1];
  return !before.is_any({".", "::", "as", "to", "collate", ")"}) && before.kind != Token::Kind::kString &&
         !(before.is("(") && tokens_[token - 2].is("extract")) &&
         !tokens_[tokens_.after_name(token)].is_any({"(", "=>", ":="});
}

std::pair<const Column*, size_t> Cube::column_at(size_t token) const {
  const size_t end = tokens_.after_name(token);
  const bool is_own = end == token + 1 || (end == token + 3 && identifier_at(tokens_, token) == alias_);
  return {may_be_value(token) && is_own ? find_column(identifier_at(tokens_, end - 1)) : nullptr, end};
}

int Cube::bits_at(size_t token, int most) const {
  const std::string& text = tokens_[token].text;
  int bits = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), bits);
  if (fault == std::errc() && end == text.data() + text.size() && bits <= most) return bits;
  throw tokens_
      .error_at(token, ERRCODE_INVALID_PARAMETER_VALUE,
                fmt::format("the length of this prefix must be a whole number from 0 to {}", most))
      .hint("Write src/24, or src/24/64 for one length in IPv4 and another in IPv6.");
}

std::optional<Mention> Cube::mention_of_prefix(Dimension& addresses, size_t token, size_t slash) {
  if (tokens_[slash + 2].is("/")) {
    const int bits = bits_at(slash + 1, kBitsInV4);
    return Mention{&prefix(addresses, bits, bits_at(slash + 3, kBitsInV6), token), slash + 4};
  }
  const int bits = bits_at(slash + 1, kBitsInV6);
  return Mention{&prefix(addresses, std::min(bits, kBitsInV4), bits, token), slash + 2};
}

// A table's hierarchy comes before that of addresses.
std::optional<Mention> Cube::mention_of_column(const Column& column, size_t token, size_t end) {
  std::optional<Mention> found;
  for (Dimension& dimension : dimensions_) {
    if (dimension.column != column.name || dimension.kind == Dimension::Kind::kTime) continue;
    const bool is_address = dimension.kind == Dimension::Kind::kAddress;
    if (is_address && tokens_[end].is("/")) return mention_of_prefix(dimension, token, end);
    if (is_address ? found.has_value() : dimension.hierarchy->matches_networks()) continue;
    if (found) {
      found->rival = &dimension.levels[0];
    } else {
      found = Mention{&dimension.levels[0], end, true};
    }
  }
  if (found) use(*found->level, token);
  return found;
}

std::optional<Mention> Cube::mention_of_level(size_t token) {
  const size_t end = tokens_.after_name(token);
  const bool is_qualified = end > token + 1;
  const std::string name = identifier_at(tokens_, end - 1);
  Level* found = nullptr;
  for (Dimension& dimension : dimensions_) {
    if (dimension.kind == Dimension::Kind::kAddress) continue;
    if (is_qualified && (end != token + 3 || identifier_at(tokens_, token) != dimension.name)) continue;
    const auto level = std::ranges::find(dimension.levels, name, &Level::name);
    if (level == dimension.levels.end()) continue;
    if (found != nullptr) throw ambiguous_level(tokens_, token, *found, *level);
    found = &*level;
  }
  if (found == nullptr) return std::nullopt;
  return Mention{&use(*found, token), end, found->sql == pg::quoted(found->dimension->name) + "." + pg::quoted(name)};
}

std::optional<Mention> Cube::mention_at(size_t token) {
  if (!may_be_value(token)) return std::nullopt;
  const auto [column, end] = column_at(token);
  return column != nullptr ? mention_of_column(*column, token, end) : mention_of_level(token);
}

}  // namespace dsms::cql
