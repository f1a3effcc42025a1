// The rows of JSON. Numbers and nested values go to the server as they were written, so no digit is lost.
#include <simdjson.h>

#include <algorithm>
#include <utility>

#include "client/feed/formats.hpp"
#include "client/feed/json_objects.hpp"
#include "client/feed/values.hpp"

namespace dsms::client::feed {

namespace {

namespace ondemand = simdjson::ondemand;
using ondemand::json_type;

static_assert(Text::kPadding >= simdjson::SIMDJSON_PADDING);

constexpr int kMostDimensions = 6;  // PostgreSQL's limit

// The parser leaves it to its caller to check what it is not asked to convert.
std::string_view scalar_text(ondemand::value value) {
  static constexpr ByteSet kInNumber("0123456789+-.eE");
  std::string_view token = value.raw_json_token();
  token = token.substr(0, token.find_last_not_of(" \t\r\n") + 1);
  const bool is_number = std::ranges::all_of(token, [](char c) { return kInNumber.has(c); });
  if (is_number || token == "true" || token == "false" || token == "null") return token;
  throw Error(fmt::format("{} is not a JSON value", shown(token)));
}

std::string_view json_text(ondemand::value value, json_type type) {
  if (type == json_type::object || type == json_type::array) return simdjson::to_json_string(value);
  if (type != json_type::string) return scalar_text(value);
  const std::string_view token = value.raw_json_token();
  return token.substr(0, token.rfind('"') + 1);
}

class JsonReader {
 public:
  JsonReader(Text& text, const Target& target, const Options& options, Loader& loader)
      : text_(text), target_(target), options_(options), loader_(loader), values_(options, loader) {
    for (const Column& column : target.columns) {
      Cell& cell = cells_.emplace_back();
      if (column.constant_default) append_escaped(cell.when_absent, *column.constant_default);
      if (!column.constant_default) cell.when_absent = kCopyNull;
    }
  }

  void send_rows() {
    JsonObjects objects(text_);
    while (const std::optional<std::string_view> object = objects.next()) {
      try {
        read_object(*object);
      } catch (const simdjson::simdjson_error& error) {
        throw placed(Error(fmt::format("{} is not valid JSON", shown(*object)), error.what(),
                           error.error() == simdjson::UTF8_ERROR ? kEncodingHint : ""));
      } catch (const Error& error) {
        throw placed(error);
      }
      send_row();
    }
  }

 private:
  struct Cell {
    bool is_given = false;
    std::string value;
    std::string when_absent;
  };

  struct Key {
    std::string name;
    const Column* column;
  };

  Error placed(const Error& error) const {
    return reading_ != nullptr ? at_column(text_.line(), *reading_, error) : at_line(text_.line(), error);
  }

  void read_object(std::string_view text) {
    ondemand::document document = parser_.iterate(text.data(), text.size(), text.size() + Text::kPadding);
    size_t index = 0;
    bool has_values = false;
    for (ondemand::field field : document.get_object()) {
      const Column* column = column_for(field.unescaped_key(), index++);
      if (column == nullptr) continue;
      Cell& cell = cells_[column - target_.columns.data()];
      if (std::exchange(cell.is_given, true)) throw Error(fmt::format("column \"{}\" is given twice", column->name));
      cell.value.clear();
      reading_ = column;
      append(cell.value, *column, field.value());
      reading_ = nullptr;
      has_values = true;
    }
    if (!has_values) throw Error("the object has no key that names a column", target_.description());
  }

  // Most objects have the keys of the one before, in the same order.
  const Column* column_for(std::string_view name, size_t index) {
    if (index < keys_.size() && keys_[index].name == name) return keys_[index].column;
    const Column* column = target_.column_for(name, options_.ignore_unknown);
    constexpr size_t kLongestKept = 256;
    if (index == keys_.size() && name.size() <= kLongestKept) keys_.emplace_back();
    if (index < keys_.size() && name.size() <= kLongestKept) keys_[index] = {std::string(name), column};
    return column;
  }

  void append(std::string& cell, const Column& column, ondemand::value value) {
    const json_type type = value.type();
    if (type == json_type::null && scalar_text(value) == "null") {
      cell = kCopyNull;
    } else if (column.is_array && type == json_type::array) {
      literal_.clear();
      append_array(column.kind, value, 1);
      append_escaped(cell, literal_);
    } else if (type == json_type::string && (column.kind != Kind::kJson || column.is_array)) {
      values_.append(cell, column, value.get_string());
    } else {
      append_escaped(cell, text_of(column.kind, value, type));
    }
  }

  // JSON's numbers are the same everywhere, so --decimal is not for them.
  std::string_view text_of(Kind kind, ondemand::value value, json_type type) {
    if (type == json_type::string && kind != Kind::kJson) return values_.prepared(kind, value.get_string());
    const std::string_view text = json_text(value, type);
    if (type != json_type::number || kind == Kind::kNumber) return text;
    return kind == Kind::kInteger ? without_zero_fraction(text) : values_.prepared(kind, text);
  }

  void append_array(Kind kind, ondemand::value array, int dimension) {
    if (dimension > kMostDimensions) throw Error(fmt::format("the array has more than {} dimensions", kMostDimensions));
    literal_ += '{';
    for (ondemand::value element : array.get_array()) {
      if (literal_.back() != '{') literal_ += ',';
      const json_type type = element.type();
      if (type == json_type::null) {
        literal_ += scalar_text(element);
      } else if (type == json_type::array && kind != Kind::kJson) {
        append_array(kind, element, dimension + 1);
      } else {
        literal_ += '"';
        for (const char c : text_of(kind, element, type)) literal_.append(c == '"' || c == '\\' ? 1 : 0, '\\') += c;
        literal_ += '"';
      }
    }
    literal_ += '}';
  }

  // COPY fills in a default only for a column that it does not list, so a change in those starts another.
  void send_row() {
    listed_.clear();
    for (size_t i = 0; i < cells_.size(); ++i) {
      if (cells_[i].is_given || !target_.columns[i].is_left_to_server) listed_.push_back(&target_.columns[i]);
    }
    if (listed_ != last_listed_) loader_.use_statement(target_.copy_statement(last_listed_ = listed_));
    std::string& row = loader_.data();
    for (const Column* column : listed_) {
      Cell& cell = cells_[column - target_.columns.data()];
      row += std::exchange(cell.is_given, false) ? cell.value : cell.when_absent;
      row += '\t';
    }
    row.back() = '\n';
    loader_.end_row(text_.line());
  }

  Text& text_;
  const Target& target_;
  const Options& options_;
  Loader& loader_;
  Values values_;
  ondemand::parser parser_;
  std::vector<Cell> cells_;  // for each of the stream's columns
  std::vector<Key> keys_;
  const Column* reading_ = nullptr;
  std::string literal_;  // of an array
  std::vector<const Column*> listed_;
  std::vector<const Column*> last_listed_;
};

}  // namespace

void send_json(Text& text, const Target& target, const Options& options, Loader& loader) {
  JsonReader(text, target, options, loader).send_rows();
}

}  // namespace dsms::client::feed
