#include "cql/syntax/bracket_reader.hpp"

#include <algorithm>
#include <array>

namespace dsms::cql {

namespace {

constexpr std::array<std::string_view, 9> kUnits = {"microsecond", "millisecond", "second", "minute", "hour",
                                                    "day",         "week",        "month",  "year"};

bool is_unit(const Token& token) {
  std::string_view singular = token.folded;
  if (singular.ends_with('s')) singular.remove_suffix(1);
  return std::ranges::find(kUnits, singular) != kUnits.end();
}

}  // namespace

bool BracketReader::accept(std::string_view word) {
  if (!peek().is(word)) return false;
  skip();
  return true;
}

void BracketReader::expect(std::string_view word) {
  if (!accept(word)) throw unexpected();
}

pg::Error BracketReader::unexpected(const char* hint) const {
  return text_.tokens().syntax_error(next_).hint(hint != nullptr ? hint : examples_);
}

std::string BracketReader::read_length() {
  constexpr const char* kHint = "A length is a number and a unit from MICROSECONDS to YEARS, such as 5 MINUTES.";
  if (accept("interval") || peek().kind == Token::Kind::kString) return read_string(kHint);
  std::string length;
  do {
    length += (length.empty() ? "" : " ") + read_number(kHint);
    if (!is_unit(peek())) throw unexpected(kHint);
    length += " " + text_.tokens()[next_++].folded;
  } while (peek().kind == Token::Kind::kNumber);
  return "'" + length + "'";
}

std::string BracketReader::read_number(const char* hint) {
  const std::string sign = accept("-") ? "-" : "";
  if (peek().kind != Token::Kind::kNumber) throw unexpected(hint);
  return sign + text_.tokens()[next_++].text;
}

std::string BracketReader::read_string(const char* hint) {
  if (peek().kind != Token::Kind::kString) throw unexpected(hint);
  return text_.tokens()[next_++].text;
}

void BracketReader::read_columns(const char* hint) {
  columns_begin_ = next_;
  do {
    if (peek().kind != Token::Kind::kName) throw unexpected(hint);
    next_ = text_.tokens().after_name(next_);
  } while (accept(","));
  columns_end_ = next_;
}

void BracketReader::write_call(const char* function, const std::vector<Argument>& arguments) {
  text_.insert(open_, fmt::format("dsms.{}(", function));
  for (size_t index = 0; index < arguments.size(); ++index)
    text_.insert(arguments[index].token, (index == 0 ? "" : ", ") + arguments[index].sql);
  if (columns_end_ != 0) text_.insert(open_, ",");
  text_.copy(columns_begin_, columns_end_);
  text_.insert(open_, ")");
}

}  // namespace dsms::cql
