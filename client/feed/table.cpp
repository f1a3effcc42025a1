// The rows of CSV, TSV and COPY's text format.
#include "client/feed/formats.hpp"
#include "client/feed/layout.hpp"
#include "client/feed/values.hpp"

namespace dsms::client::feed {

namespace {

class TableReader {
 public:
  TableReader(Text& text, Layout layout, const Options& options, Loader& loader)
      : text_(text),
        layout_(std::move(layout)),
        options_(options),
        loader_(loader),
        splitter_(text, layout_.dialect),
        values_(options, loader, layout_.dialect.delimiter == ';') {
    while (layout_.names[least_fields_ - 1].empty()) --least_fields_;
  }

  void send_rows() {
    for (text_.skip_byte_order_mark(); text_.has(0); text_.skip_byte_order_mark()) {
      if (const char* fault = splitter_.split(0, true)) {
        throw at_line(text_.line(), Error(fault, {},
                                          "Inside quotes, a quote is written twice. If quotes mean nothing in this "
                                          "file, pass --no-quotes."));
      }
      if (is_header()) {
        loader_.note(fmt::format("line {} repeats the names of the columns, and is left out", text_.line()));
      } else if (!is_blank()) {
        send_row();
      }
      consume_line(text_, splitter_.end(), splitter_.inner_lines());
    }
  }

 private:
  // A lone "" is how a file of one column writes an empty text. COPY writes one as nothing at all.
  bool is_blank() {
    if (has_escapes_ && splitter_.size() == layout_.names.size()) return false;
    for (size_t i = 0; i < splitter_.size(); ++i) {
      if (!trimmed(splitter_.field(i)).empty()) return false;
    }
    return layout_.names.size() > 1 || !splitter_.is_quoted(0);
  }

  // As where files were joined. One word alone may well be a value.
  bool is_header() {
    if (least_fields_ < 2 || splitter_.size() != layout_.names.size()) return false;
    for (size_t i = 0; i < splitter_.size(); ++i) {
      if (trimmed(splitter_.field(i)) != layout_.names[i]) return false;
    }
    return true;
  }

  void send_row() {
    if (splitter_.size() < least_fields_) throw ragged_row();
    std::string& row = loader_.data();
    for (size_t i = 0; i < splitter_.size(); ++i) {
      const Column* column = i < layout_.columns.size() ? layout_.columns[i] : nullptr;
      if (column == nullptr) {
        check_unused(i);
        continue;
      }
      try {
        append(row, *column, splitter_.field(i), splitter_.is_quoted(i));
      } catch (const Error& error) {
        throw at_column(text_.line(), *column, error);
      }
      row += '\t';
    }
    row.back() = '\n';
    loader_.end_row(text_.line());
  }

  void check_unused(size_t index) {
    const std::string_view field = trimmed(splitter_.field(index));
    if (field.empty()) return;
    if (index >= layout_.names.size()) throw ragged_row();
    if (!layout_.names[index].empty() || options_.ignore_unknown) return;
    throw at_line(text_.line(),
                  Error(fmt::format("field {} is {}, but has no name in the header", index + 1, shown(field)), {},
                        "Pass --ignore-unknown to leave it out."));
  }

  Error ragged_row() const {
    const bool is_long = splitter_.size() > least_fields_;
    return at_line(text_.line(),
                   Error(fmt::format("the row has {}, not {}", counted(splitter_.size(), "field"), least_fields_),
                         fmt::format("It is {}.", shown(text_.held().substr(0, splitter_.end()))),
                         is_long ? "A value that has the delimiter in it must be in double quotes." : ""));
  }

  void append(std::string& row, const Column& column, std::string_view field, bool is_quoted) {
    if (is_null(column, field, is_quoted)) {
      row += kCopyNull;
    } else {
      values_.append(row, column, has_escapes_ ? unescaped(field, unescaped_) : field);
    }
  }

  bool is_null(const Column& column, std::string_view field, bool is_quoted) const {
    // Some programs quote every field, so quotes protect only text.
    if (is_quoted && column.kind == Kind::kText) return false;
    if (options_.null) return field == *options_.null;
    if (field != kCopyNull) return field.empty() && !has_escapes_;
    if (has_escapes_) return true;
    throw Error("\\N may be NULL or text", {},
                "Pass --format copy if PostgreSQL's COPY wrote the file. Otherwise pass --null '\\N', or --null '' to "
                "keep it as text.");
  }

  Text& text_;
  Layout layout_;
  const Options& options_;
  Loader& loader_;
  Splitter splitter_;
  Values values_;
  size_t least_fields_ = layout_.names.size();
  bool has_escapes_ = options_.format == "copy";
  std::string unescaped_;
};

}  // namespace

void send_table(Text& text, const Target& target, const Options& options, Loader& loader) {
  std::optional<Layout> layout = read_layout(text, target, options, loader);
  if (!layout) return;
  std::vector<const Column*> listed = layout->columns;
  std::erase(listed, nullptr);
  loader.use_statement(target.copy_statement(listed));
  TableReader(text, std::move(*layout), options, loader).send_rows();
}

}  // namespace dsms::client::feed
