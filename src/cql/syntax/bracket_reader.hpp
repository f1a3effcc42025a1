// Reads the clauses in a pair of square brackets after an item in FROM, and writes the marker's call for them.
#pragma once

#include "cql/tree/text.hpp"

namespace dsms::cql {

class BracketReader {
 protected:
  // SQL that stands for a token.
  struct Argument {
    size_t token = 0;
    std::string sql;
  };

  // `examples` is the hint for a syntax error.
  BracketReader(Text& text, size_t open, const char* examples)
      : text_(text), examples_(examples), open_(open), next_(open + 1) {}

  size_t position() const { return next_; }
  const Token& peek(size_t ahead = 0) const { return text_.tokens()[next_ + ahead]; }
  void skip() { ++next_; }
  bool accept(std::string_view word);
  void expect(std::string_view word);
  pg::Error unexpected(const char* hint = nullptr) const;

  std::string read_length();
  std::string read_number(const char* hint);
  std::string read_string(const char* hint);
  // They become the call's last arguments.
  void read_columns(const char* hint);

  Argument null() const { return {open_, "NULL"}; }
  void write_call(const char* function, const std::vector<Argument>& arguments);

 private:
  Text& text_;
  const char* examples_;
  size_t open_;
  size_t next_;
  size_t columns_begin_ = 0;
  size_t columns_end_ = 0;
};

}  // namespace dsms::cql
