#include "cql/tree/text.hpp"

#include <algorithm>

#include "pg/values.hpp"

extern "C" {
#include <mb/pg_wchar.h>
}

namespace dsms::cql {

namespace {

bool starts_window(const Tokens& tokens, size_t index) {
  return tokens[index].is_any({"range", "rows"}) && tokens[index + 1].kind == Token::Kind::kNumber;
}

}  // namespace

void Text::copy(size_t begin, size_t end) {
  for (size_t token = begin; token < end; ++token) {
    pieces_.push_back({static_cast<int>(sql_.size()), token, false});
    const int offset = tokens_[token].offset;
    // What lies between two tokens is kept, since N'x' is not N 'x'. The last may be followed by an open comment.
    sql_ += token + 1 < tokens_.size() ? tokens_.cql().substr(offset, tokens_[token + 1].offset - offset)
                                       : tokens_[token].text;
  }
}

void Text::insert(size_t token, std::string_view sql) {
  pieces_.push_back({static_cast<int>(sql_.size()), token, true});
  sql_ += fmt::format(" {} ", sql);
}

int Text::location_of(Oid relation) const {
  const auto found = relations_.find(relation);
  return found == relations_.end() ? -1 : found->second;
}

int Text::location_of(std::initializer_list<std::string_view> keywords) const {
  const auto found = std::ranges::find_if(
      pieces_, [&](const Piece& piece) { return !piece.inserted && tokens_[piece.token].is_any(keywords); });
  return found == pieces_.end() ? 0 : found->location;
}

const Text::Piece& Text::piece_at(int location) const {
  return *std::prev(std::ranges::upper_bound(pieces_, location, {}, &Piece::location));
}

int Text::position_in_cql(int location) const {
  const Piece& piece = piece_at(location);
  const int offset = tokens_[piece.token].offset + (piece.inserted ? 0 : location - piece.location);
  return character_position(tokens_.cql(), offset);
}

pg::Error& Text::point(pg::Error& error, int location) const {
  return location < 0 ? error : error.cursor(tokens_.cql(), position_in_cql(location));
}

void Text::parse(const std::function<void()>& body) const {
  int location = 0;
  const auto translate = [&](int position) {
    location = pg_mbcharcliplen(sql_.c_str(), static_cast<int>(sql_.size()), position - 1);
    return position_in_cql(location);
  };
  try {
    call_with_cursor(tokens_.cql(), translate, body);
  } catch (pg::Error& error) {
    const char* raised_in = error.data().funcname;
    if (raised_in == nullptr || std::string_view(raised_in) != "scanner_yyerror") throw;
    // The grammar's message quotes the token at which it stopped.
    const Piece& piece = piece_at(location);
    if (piece.inserted) throw tokens_.syntax_error(piece.token);
    // With no alias before it, the grammar takes RANGE for one and stops at the number.
    if (starts_window(tokens_, piece.token) || (piece.token > 0 && starts_window(tokens_, piece.token - 1))) {
      error.hint("A window goes in square brackets, as in [RANGE 5 MINUTES].");
    }
    throw;
  }
}

Origin Origin::inside(Oid view) const {
  Origin inner = *this;
  inner.view_ = view;
  if (!is_in_view() && text_ != nullptr) inner.view_location_ = text_->location_of(view);
  return inner;
}

pg::Error Origin::at(int location, pg::Error error) const {
  if (is_in_view() && error.data().detail == nullptr) {
    error.detail(fmt::format("This is in the definition of view \"{}\".", pg::name_of(view_)));
  }
  return text_ == nullptr ? error : text_->point(error, is_in_view() ? view_location_ : location);
}

pg::Error Origin::at_relation(Oid relation, pg::Error error) const {
  return at(text_ == nullptr ? -1 : text_->location_of(relation), std::move(error));
}

pg::Error Origin::at_keyword(std::initializer_list<std::string_view> keywords, pg::Error error) const {
  return at(text_ == nullptr ? -1 : text_->location_of(keywords), std::move(error));
}

}  // namespace dsms::cql
