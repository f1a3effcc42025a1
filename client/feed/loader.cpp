#include "client/feed/loader.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "client/feed/words.hpp"

namespace dsms::client::feed {

namespace {

using std::string_view_literals::operator""sv;

constexpr size_t kMessageSize = size_t{64} << 10;
// The server's error is seen only when its COPY ends, and the rows' places must be kept until then.
constexpr size_t kMostRowsInCopy = size_t{1} << 18;
constexpr size_t kMostBytesInCopy = size_t{32} << 20;

// The signature, no flags, and no more header.
constexpr std::string_view kBinaryHeader = "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0"sv;
constexpr std::string_view kBinaryTrailer = "\377\377";

// What follows the table's name in COPY's part of an error's context. Each language starts it with one or the other.
std::string_view copy_context(std::string_view context, std::string_view table) {
  const std::string copy = fmt::format("COPY {}", table);
  for (const std::string_view start : {std::string_view(copy), table}) {
    const size_t found = context.starts_with(start) ? 0 : context.find(fmt::format("\n{}", start));
    if (found != std::string_view::npos) return context.substr(context.find(start, found) + start.size());
  }
  return {};
}

std::string advice_for(const Error& error) {
  if (error.sqlstate == "22021")
    return std::string_view(error.what()).ends_with("0x00") ? "PostgreSQL's text cannot hold a zero byte."
                                                            : kEncodingHint;
  for (const char* marker : {"NULL", "null", "NA", "N/A", "n/a", "None", "-"}) {
    if (std::string_view(error.what()).ends_with(fmt::format(": \"{}\"", marker)))
      return fmt::format("If that stands for no value in a table, pass --null {}.", marker);
  }
  return error.hint;
}

}  // namespace

Loader::Loader(RawConnection& connection, const Target& target, std::string_view label, bool quiet)
    : connection_(connection), target_(target), label_(label), quiet_(quiet) {}

void Loader::use_statement(std::string statement) {
  end_copy();
  statement_ = std::move(statement);
}

void Loader::use_packet_statement(const std::string& statement, std::function<void()> on_begin) {
  use_statement(statement + " (FORMAT binary)");
  on_begin_ = std::move(on_begin);
}

void Loader::end_row(uint64_t place) {
  if (!holds_rows()) first_held_place_ = place;
  ++rows_;
  last_place_ = place;
  places_.push_back(place);
  whole_rows_size_ = data_.size();
  if (data_.size() < kMessageSize) return;
  send();
  if (places_.size() >= kMostRowsInCopy || copied_bytes_ >= kMostBytesInCopy) end_copy();
}

void Loader::send() {
  if (!std::exchange(in_transaction_, true)) {
    connection_.query("BEGIN");
    if (on_begin_) on_begin_();
  }
  if (!in_copy_) {
    connection_.query(statement_);
    in_copy_ = true;
    if (on_begin_) put(kBinaryHeader);
  }
  put(std::string_view(data_).substr(0, whole_rows_size_));
  copied_bytes_ += std::exchange(whole_rows_size_, 0);
  data_.clear();
}

void Loader::put(std::string_view bytes) {
  if (PQputCopyData(connection_.handle(), bytes.data(), static_cast<int>(bytes.size())) == 1) return;
  connection_.checked(PQstatus(connection_.handle()) == CONNECTION_OK ? nullptr : PQgetResult(connection_.handle()));
}

void Loader::end_copy() {
  if (places_.empty()) return;
  send();
  if (on_begin_) put(kBinaryTrailer);
  in_copy_ = false;
  try {
    PQputCopyEnd(connection_.handle(), nullptr);
    while (PGresult* result = PQgetResult(connection_.handle())) connection_.checked(result);
  } catch (const Error& error) {
    throw located(error);
  }
  places_.clear();
  copied_bytes_ = 0;
}

void Loader::commit() {
  if (!holds_rows()) return;
  end_copy();
  try {
    connection_.query("COMMIT");
  } catch (const Error& error) {
    is_in_doubt_ = is_connection_failure(error);
    throw at_place(fmt::format("{} to {}", place_name(first_held_place_), last_place_), error);
  }
  in_transaction_ = false;
  committed_rows_ = rows_;
  committed_place_ = last_place_;
}

void Loader::check_earlier_rows() {
  const PGTransactionStatusType status = PQtransactionStatus(connection_.handle());
  const bool has_failed =
      status == PQTRANS_INERROR || status == PQTRANS_UNKNOWN || (status == PQTRANS_ACTIVE && !in_copy_);
  if (!has_failed) end_copy();
}

Error Loader::located(const Error& error) const {
  std::string_view context = copy_context(error.context, target_.bare_name);
  context.remove_prefix(std::ranges::find_if(context, is_digit) - context.begin());
  size_t row = 0;
  std::from_chars(context.begin(), context.end(), row);
  if (row == 0 || row > places_.size() || is_connection_failure(error)) return error;
  context.remove_prefix(leading_digits(context));
  std::string place = place_name(places_[row - 1]);
  for (const Column& column : target_.columns) {
    if (context.starts_with(fmt::format(", column {}:", column.name)))
      place += fmt::format(", column \"{}\"", column.name);
  }
  Error placed = at_place(place, error);
  placed.hint = advice_for(error);
  return placed;
}

std::string Loader::place_name(uint64_t place) const {
  return fmt::format("{} {}", on_begin_ ? "packet" : "line", place);
}

std::string Loader::committed() const { return counted(committed_rows_, row_noun()); }

std::string Loader::outcome() const {
  const std::string doubt = fmt::format("the commit of {} to {} was not answered, so it may or may not have happened",
                                        place_name(first_held_place_), last_place_);
  if (committed_rows_ == 0) return is_in_doubt_ ? doubt : fmt::format("nothing was loaded from {}", label_);
  return fmt::format("loaded {} from {}, up to and including {}; {}", committed(), label_, place_name(committed_place_),
                     is_in_doubt_ ? doubt : "nothing after that was loaded");
}

void Loader::show_progress(std::optional<double> fraction) {
  if (!progress_ && rows_ > 0) progress_.emplace(label_, row_noun() + "s", !quiet_);
  if (progress_) progress_->update(rows_, fraction);
}

void Loader::note(std::string_view message) {
  if (progress_) progress_->erase();
  if (!quiet_) tell(message);
}

}  // namespace dsms::client::feed
