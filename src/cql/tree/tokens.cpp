#include "cql/tree/tokens.hpp"

#include <algorithm>

extern "C" {
#include <mb/pg_wchar.h>
#include <parser/scanner.h>
}

namespace dsms::cql {

namespace {

constexpr size_t kLongestText = 1 << 20;
constexpr size_t kDeepestNesting = 100;

// The scanner's codes, in the order that scanner.h promises. Keywords get the codes that its caller chooses.
enum Code : uint16 {
  kIdentifier = 258,
  kUnicodeIdentifier,
  kFloat,
  kString,
  kUnicodeString,
  kInteger = 266,
  kReservedWord = 1000
};

std::vector<uint16> keyword_codes() {
  std::vector<uint16> codes;
  for (int keyword = 0; keyword < ScanKeywords.num_keywords; ++keyword) {
    const uint8 category = ScanKeywordCategories[keyword];
    codes.push_back(category == UNRESERVED_KEYWORD || category == COL_NAME_KEYWORD ? kIdentifier : kReservedWord);
  }
  return codes;
}

Token make_token(int code, int offset, const char* text) {
  Token token{Token::Kind::kOther, offset, text, text, 0};
  std::ranges::transform(token.folded, token.folded.begin(), pg_ascii_tolower);
  if (code == kIdentifier || code == kUnicodeIdentifier) token.kind = Token::Kind::kName;
  if (code == kReservedWord) token.kind = Token::Kind::kReserved;
  if (code == kString || code == kUnicodeString) token.kind = Token::Kind::kString;
  if (code == kInteger || code == kFloat) token.kind = Token::Kind::kNumber;
  return token;
}

}  // namespace

bool Token::is_any(std::initializer_list<std::string_view> words) const {
  return std::ranges::find(words, folded) != words.end();
}

Tokens::Tokens(const std::string& cql) : cql_(cql) {
  if (cql.size() > kLongestText) {
    throw pg::Error(ERRCODE_PROGRAM_LIMIT_EXCEEDED, fmt::format("query is longer than {} bytes", kLongestText))
        .hint("Keep long lists of values in a table, and join with it.");
  }
  scan();
  end_at_semicolon();
  match_brackets();
}

void Tokens::scan() {
  static const std::vector<uint16> codes = keyword_codes();
  call_with_cursor(cql_, std::identity(), [&] {
    core_yy_extra_type state;
    core_yyscan_t scanner = scanner_init(cql_.c_str(), &state, &ScanKeywords, codes.data());
    state.escape_string_warning = false;  // the parser gives it
    core_YYSTYPE value;
    int offset = 0;
    while (const int code = core_yylex(&value, &offset, scanner)) {
      // The scanner keeps a zero byte after the current token.
      tokens_.push_back(make_token(code, offset, state.scanbuf + offset));
    }
    scanner_finish(scanner);
  });
  tokens_.emplace_back().offset = static_cast<int>(cql_.size());
}

void Tokens::end_at_semicolon() {
  while (size() > 0 && tokens_[size() - 1].is(";")) {
    tokens_.back().offset = tokens_[size() - 1].offset;
    tokens_.erase(tokens_.end() - 2);
  }
  if (size() == 0) throw pg::Error(ERRCODE_SYNTAX_ERROR, "query is empty").hint("Write one SELECT.");
  for (size_t index = 0; index < size(); ++index) {
    if (tokens_[index].is(";")) {
      throw error_at(index, ERRCODE_SYNTAX_ERROR, "a continuous query must be a single statement")
          .hint("Write one SELECT.");
    }
  }
}

void Tokens::match_brackets() {
  std::vector<size_t> open;
  for (size_t index = 0; index < size(); ++index) {
    const Token& token = tokens_[index];
    if (token.is_any({"(", "["})) {
      open.push_back(index);
      if (open.size() > kDeepestNesting) {
        throw error_at(index, ERRCODE_STATEMENT_TOO_COMPLEX,
                       fmt::format("brackets are nested more than {} deep", kDeepestNesting))
            .hint("Name some of the parts with dsms.create_view().");
      }
    } else if (token.is_any({")", "]"})) {
      if (open.empty() || tokens_[open.back()].is("(") != token.is(")")) throw syntax_error(index);
      tokens_[open.back()].partner = index;
      open.pop_back();
    }
  }
  if (!open.empty()) {
    throw error_at(open.back(), ERRCODE_SYNTAX_ERROR, fmt::format("\"{}\" is never closed", tokens_[open.back()].text));
  }
}

size_t Tokens::after_name(size_t index) const {
  ++index;
  while ((*this)[index].is(".") && (*this)[index + 1].is_word()) index += 2;
  return index;
}

std::vector<Span> Tokens::split(Span list) const {
  std::vector<Span> items;
  for (size_t index = list.begin, begin = index; index <= list.end; index = after(index)) {
    if (index < list.end && !(*this)[index].is(",")) continue;
    if (index == begin) throw syntax_error(index);
    items.push_back({std::exchange(begin, index + 1), index});
  }
  return items;
}

bool Tokens::is_keyword(size_t index, std::initializer_list<std::string_view> words) const {
  return (*this)[index].is_any(words) && (index == 0 || !(*this)[index - 1].is_any({".", "as"}));
}

pg::Error Tokens::error_at(size_t index, int sqlstate, const std::string& message) const {
  return pg::Error(sqlstate, message).cursor(cql_, character_position(cql_, (*this)[index].offset));
}

pg::Error Tokens::syntax_error(size_t index) const {
  const std::string place = index < size() ? fmt::format("or near \"{}\"", tokens_[index].text) : "end of input";
  return error_at(index, ERRCODE_SYNTAX_ERROR, "syntax error at " + place);
}

int character_position(const std::string& text, int offset) { return pg_mbstrlen_with_len(text.c_str(), offset) + 1; }

void call_with_cursor(const std::string& cql, const std::function<int(int)>& translate,
                      const std::function<void()>& body) {
  auto move_cursor = [&] {
    const int position = geterrposition();
    if (position <= 0) return;
    errposition(0);
    internalerrposition(translate(position));
    internalerrquery(cql.c_str());
  };
  pg::call([&] {
    ErrorContextCallback callback{error_context_stack,
                                  [](void* move) { (*static_cast<decltype(move_cursor)*>(move))(); }, &move_cursor};
    error_context_stack = &callback;
    body();
    error_context_stack = callback.previous;
  });
}

}  // namespace dsms::cql
