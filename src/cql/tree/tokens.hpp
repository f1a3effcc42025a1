// CQL text as PostgreSQL's scanner divides it.
#pragma once

#include <initializer_list>
#include <string_view>

#include "pg/guard.hpp"

namespace dsms::cql {

struct Token {
  // A name can be a table or an alias; a reserved word cannot.
  enum class Kind : uint8_t { kName, kReserved, kString, kNumber, kOther, kEnd };

  Kind kind = Kind::kEnd;
  int offset = 0;      // in bytes
  std::string text;    // as it was written
  std::string folded;  // in lower case; quotes are kept, so what is quoted matches no keyword
  size_t partner = 0;  // of an opening bracket, the index of the closing one

  bool is(std::string_view word) const { return folded == word; }
  bool is_any(std::initializer_list<std::string_view> words) const;
  bool is_word() const { return kind == Kind::kName || kind == Kind::kReserved; }
  bool opens() const { return partner != 0; }
};

// The tokens from `begin` up to `end`.
struct Span {
  size_t begin = 0;
  size_t end = 0;

  bool empty() const { return begin == end; }
};

// The tokens of one statement, without its semicolon. Their brackets match.
class Tokens {
 public:
  explicit Tokens(const std::string& cql);

  size_t size() const { return tokens_.size() - 1; }
  // Any index past the last token gives a kEnd.
  const Token& operator[](size_t index) const { return tokens_[std::min(index, size())]; }
  // The index after a name, with the names that qualify it.
  size_t after_name(size_t index) const;
  // The index after a token or, if it opens a bracket, after that closes.
  size_t after(size_t index) const { return ((*this)[index].opens() ? (*this)[index].partner : index) + 1; }
  // The parts between the commas. An empty one is a syntax error.
  std::vector<Span> split(Span list) const;

  // After a dot or AS, even a reserved word is only a name.
  bool is_keyword(size_t index, std::initializer_list<std::string_view> words) const;
  bool starts_query(size_t index) const { return (*this)[index].is_any({"select", "with", "values", "table"}); }
  // [SAMPLE ...] or [DISTINCT ...].
  bool starts_sample(size_t index) const {
    return (*this)[index].is("[") && (*this)[index + 1].is_any({"sample", "distinct"});
  }

  pg::Error error_at(size_t index, int sqlstate, const std::string& message) const;
  pg::Error syntax_error(size_t index) const;
  const std::string& cql() const { return cql_; }

 private:
  void scan();
  void end_at_semicolon();
  void match_brackets();

  std::string cql_;
  std::vector<Token> tokens_;
};

// The position, in characters from 1, of the byte at `offset`.
int character_position(const std::string& text, int offset);

// Runs `body` as pg::call does. Errors and notices point into `cql`, at the position that `translate` gives for theirs.
void call_with_cursor(const std::string& cql, const std::function<int(int)>& translate,
                      const std::function<void()>& body);

}  // namespace dsms::cql
