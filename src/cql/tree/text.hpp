// The SQL that stands for the user's CQL, and the way back from a place in it.
#pragma once

#include <map>

#include "cql/tree/tokens.hpp"

namespace dsms::cql {

// A location is a byte offset in the SQL, as in PostgreSQL's trees, or below zero where it is not known.
class Text {
 public:
  explicit Text(const std::string& cql) : tokens_(cql) {}

  const Tokens& tokens() const { return tokens_; }
  const std::string& sql() const { return sql_; }

  // Appends tokens as they were written.
  void copy(size_t token) { copy(token, token + 1); }
  void copy(size_t begin, size_t end);
  // Appends SQL that stands for a token.
  void insert(size_t token, std::string_view sql);

  // Range table entries and many clauses have no location, so errors point at the first mention of them.
  void note_relation(Oid relation, int location) { relations_.emplace(relation, location); }
  int location_of(Oid relation) const;
  int location_of(std::initializer_list<std::string_view> keywords) const;

  // In characters, from 1.
  int position_in_cql(int location) const;
  pg::Error& point(pg::Error& error, int location) const;
  // Runs PostgreSQL's parser or analyser on the SQL, so that its messages are about the user's text.
  void parse(const std::function<void()>& body) const;

 private:
  struct Piece {
    int location = 0;
    size_t token = 0;
    bool inserted = false;
  };

  const Piece& piece_at(int location) const;

  Tokens tokens_;
  std::string sql_;
  std::vector<Piece> pieces_;
  std::map<Oid, int> relations_;
};

// Where a query was written. An error inside a view points at the place where the user's text names the view.
class Origin {
 public:
  // A stored definition has no text.
  explicit Origin(const Text* text = nullptr) : text_(text) {}

  Origin inside(Oid view) const;
  bool is_in_view() const { return OidIsValid(view_); }

  pg::Error at(int location, pg::Error error) const;
  pg::Error at_relation(Oid relation, pg::Error error) const;
  pg::Error at_keyword(std::initializer_list<std::string_view> keywords, pg::Error error) const;

 private:
  const Text* text_;
  Oid view_ = InvalidOid;
  int view_location_ = -1;
};

}  // namespace dsms::cql
