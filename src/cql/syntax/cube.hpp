// The dimensions of one stream, and the tokens that name their levels.
#pragma once

#include <deque>

#include "cql/meaning/hierarchy.hpp"
#include "cql/tree/tokens.hpp"
#include "engine/data/periods.hpp"

namespace dsms::cql {

struct Dimension;

struct Level {
  Dimension* dimension = nullptr;
  std::string name;
  std::string sql;  // of a reading's member
  Oid type = InvalidOid;
  int height = 0;  // from 0 for the finest; of a prefix, the bits of an IPv4 address that it leaves out
  int height_in_v6 = 0;
  std::optional<size_t> first_use{};  // a token
  std::string column{};               // in the subquery that has its dimension's name

  engine::TimeUnit unit() const { return static_cast<engine::TimeUnit>(height); }
  // Whether each of its members lies under one of the other's.
  bool is_under(const Level& other) const;
};

struct Dimension {
  enum class Kind : uint8_t { kTable, kTime, kAddress };

  Kind kind = Kind::kTime;
  std::string name;
  std::string column;  // of the stream
  std::optional<Hierarchy> hierarchy{};
  std::deque<Level> levels{};  // from the finest, but for addresses, whose levels are added as they are named
  // Whether single readings need their levels from the table. If not, the operator finds them once for each group.
  bool is_joined = true;

  // The first token that names one of its levels.
  std::optional<size_t> first_use() const;
};

// The tokens up to `end` name a level.
struct Mention {
  Level* level = nullptr;
  size_t end = 0;
  bool is_sql = false;           // PostgreSQL would take them for the same
  const Level* rival = nullptr;  // of a second hierarchy on the column that they name
};

class Cube {
 public:
  Cube(const Tokens& tokens, Oid stream, std::string alias);
  Cube(Cube&&) = delete;

  std::deque<Dimension>& dimensions() { return dimensions_; }
  const Dimension& time() const { return *time_; }
  const std::string& alias() const { return alias_; }
  // A column of the stream, as SQL.
  std::string column(const std::string& name) const;

  // These note that the level is used.
  std::optional<Mention> mention_at(size_t token);
  Level& prefix(Dimension& addresses, int bits, int bits_in_v6, size_t token);
  static Level& use(Level& level, size_t token);

  // The column of the stream that starts at this token, and the token after it.
  std::pair<const Column*, size_t> column_at(size_t token) const;
  // Whether a name here could be that of a value.
  bool may_be_value(size_t token) const;

 private:
  void add_table(const Hierarchy& hierarchy);
  void add_time(Oid stream, const std::optional<Hierarchy>& own);
  void add_level(Dimension& dimension, const std::string& name, Oid type);
  const Column* find_column(const std::string& name) const;
  std::optional<Mention> mention_of_prefix(Dimension& addresses, size_t token, size_t slash);
  std::optional<Mention> mention_of_column(const Column& column, size_t token, size_t end);
  std::optional<Mention> mention_of_level(size_t token);
  int bits_at(size_t token, int most) const;

  const Tokens& tokens_;
  std::string alias_;
  std::vector<Column> columns_;
  std::deque<Dimension> dimensions_;
  Dimension* time_ = nullptr;
};

constexpr int kBitsInV4 = 32;
constexpr int kBitsInV6 = 128;

pg::Error ambiguous_level(const Tokens& tokens, size_t token, const Level& one, const Level& other);

// The name that a token stands for, or "" if it is none.
std::string identifier_at(const Tokens& tokens, size_t token);

}  // namespace dsms::cql
