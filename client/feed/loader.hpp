// Sends rows by COPY, and knows where each came from and how many have been committed.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/common/progress_bar.hpp"
#include "client/feed/target.hpp"

namespace dsms::client::feed {

class Loader {
 public:
  Loader(RawConnection& connection, const Target& target, std::string_view label, bool quiet);

  // The COPY that the next rows are for.
  void use_statement(std::string statement);
  // The same for packets, which are binary. `on_begin` runs first in each transaction.
  void use_packet_statement(const std::string& statement, std::function<void()> on_begin);

  // A row is appended to this, and then ended with its line in the input or its number as a packet.
  std::string& data() { return data_; }
  void end_row(uint64_t place);

  bool holds_rows() const { return rows_ > committed_rows_; }
  void commit();
  // After an error of the input. Throws the server's error if it has one for an earlier row.
  void check_earlier_rows();

  uint64_t committed_rows() const { return committed_rows_; }
  // "12 rows"
  std::string committed() const;
  // What a failure now leaves in the stream.
  std::string outcome() const;

  std::string_view time_zone() const { return connection_.setting("TimeZone"); }

  void show_progress(std::optional<double> fraction);
  void end_progress() { progress_.reset(); }
  // A remark that --quiet leaves out.
  void note(std::string_view message);

 private:
  void send();
  void put(std::string_view bytes);
  void end_copy();
  Error located(const Error& error) const;
  std::string row_noun() const { return on_begin_ ? "packet" : "row"; }
  std::string place_name(uint64_t place) const;

  RawConnection& connection_;
  const Target& target_;
  std::string label_;
  bool quiet_;
  std::optional<ProgressBar> progress_;

  std::string statement_;
  std::function<void()> on_begin_;
  bool in_transaction_ = false;
  bool in_copy_ = false;
  bool is_in_doubt_ = false;
  std::string data_;
  size_t whole_rows_size_ = 0;    // of data_
  size_t copied_bytes_ = 0;       // in this COPY
  std::vector<uint64_t> places_;  // of the rows of this COPY

  uint64_t rows_ = 0;
  uint64_t last_place_ = 0;
  uint64_t first_held_place_ = 0;
  uint64_t committed_rows_ = 0;
  uint64_t committed_place_ = 0;
};

}  // namespace dsms::client::feed
