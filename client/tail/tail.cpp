#include "client/tail/tail.hpp"

#include <fmt/core.h>

#include <chrono>
#include <utility>

#include "client/common/terminal.hpp"
#include "client/tail/bookmark.hpp"
#include "client/tail/row_printer.hpp"

namespace dsms::client {

namespace {

using std::chrono::milliseconds;

// Nothing notifies of a query's failure or end.
constexpr milliseconds kListeningInterval{2000};
constexpr milliseconds kReconnectInterval{500};

// The table was renamed or dropped just before it was read. The next look tells which.
bool is_lost_name(const std::exception& error) {
  const auto* refusal = dynamic_cast<const Error*>(&error);
  return refusal != nullptr && refusal->sqlstate == "42P01";
}

class Tail {
 public:
  Tail(Server& server, const TailOptions& options)
      : server_(server),
        options_(options),
        connection_(std::in_place, server),
        output_(*connection_, options.query),
        saved_(options.state_file.empty() ? std::nullopt : Bookmark::load(options.state_file)),
        shows_changes_(!output_.is_stream && !(options.no_follow && options.state_file.empty())),
        printer_(options.format, shows_changes_, !options.no_header && !(saved_ && options.format == "csv")),
        bookmark_(saved_ ? resumed() : started()) {
    if (!output_.keeps_rows) {
      throw Error(fmt::format("continuous query {} keeps no rows", output_.name), {},
                  "Give it a longer \"keep\" with dsms.alter_query().");
    }
    // So that a file that cannot be written shows before any row does.
    if (!options.state_file.empty()) bookmark_.save(options.state_file);
    follow_columns();
  }

  int print_once() {
    print_news();
    return output_.state == "failed" ? kFailed : kSucceeded;
  }

  int follow() {
    std::string failure;
    for (bool is_fresh = true; !interrupted(); is_fresh = false) {
      try {
        if (!connection_) connection_.emplace(server_);
        if (!is_fresh) output_.refresh(*connection_);
        if (!std::exchange(failure, {}).empty()) tell("connected again");
        print_news();
        if (output_.state.empty()) break;
        wait_for_news();
      } catch (const std::exception& error) {
        if (interrupted()) break;
        if (!is_connection_failure(error) && !is_lost_name(error)) throw;
        if (is_connection_failure(error) && std::exchange(failure, first_line(error.what())) != failure)
          tell("no connection; trying again: " + failure);
        connection_.reset();
        channel_.clear();
        pause_for(kReconnectInterval);
      }
    }
    return kSucceeded;
  }

 private:
  Bookmark started() {
    Bookmark bookmark{output_.oid, options_.format, output_.columns.size(), {}, {}};
    if (!output_.is_stream && !options_.since.empty())
      throw Error(fmt::format("{} is a relation, which keeps no past for --since", output_.name));
    if (!output_.is_stream || options_.all) return bookmark;
    bookmark.position = options_.since.empty() ? output_.before_last(*connection_, options_.instants)
                                               : output_.before_time(*connection_, options_.since);
    return bookmark;
  }

  Bookmark resumed() const {
    const auto refuse = [&](const std::string& cause) {
      return Error(fmt::format("state file \"{}\" is for {}", options_.state_file, cause), {},
                   "Remove it to start afresh.");
    };
    if (saved_->table != output_.oid) throw refuse("another query, or for one whose table was dropped");
    if (saved_->format != options_.format) throw refuse("the format " + saved_->format);
    return *saved_;
  }

  // A CSV cannot have a second header.
  void follow_columns() {
    if (columns_ == output_.columns) return;
    const bool is_first = std::exchange(columns_, output_.columns).empty();
    if (options_.format != "csv") return printer_.set_columns(columns_);
    if (columns_.size() > bookmark_.columns)
      tell(fmt::format("warning: {} has gained columns, which are left out of this CSV", output_.name));
    std::vector<OutputColumn> kept = columns_;
    kept.resize(bookmark_.columns);
    if (is_first) printer_.set_columns(kept);
  }

  void print_news() {
    follow_columns();
    try {
      if (output_.is_stream) {
        print_new_rows();
      } else if (shows_changes_) {
        print_changes();
      } else {
        output_.read_all(*connection_, printer_.encoding(), [&](std::string_view row) { print(row); });
      }
    } catch (const Error& error) {
      // The bookmark is past the rows that came before the server's error.
      if (!error.sqlstate.empty()) flush();
      throw;
    }
    flush();
    tell_of_state();
  }

  void print_new_rows() {
    const int64_t missed = output_.read_new(*connection_, bookmark_.position, printer_.encoding(),
                                            [&](std::string_view row) { print(row); });
    if (missed == 0) return;
    flush();
    tell(fmt::format(
        "warning: {} of the rows of {} had been dropped by \"keep\", or deleted, before they could be shown", missed,
        output_.name));
  }

  void print_changes() {
    std::string fingerprint = output_.fingerprint(*connection_);
    if (fingerprint == fingerprint_) return;
    std::map<std::string, int64_t> rows;
    output_.read_all(*connection_, printer_.encoding(), [&](std::string_view row) { ++rows[std::string(row)]; });
    print_surplus(bookmark_.rows, rows, "delete");
    print_surplus(rows, bookmark_.rows, "insert");
    bookmark_.rows = std::move(rows);
    fingerprint_ = std::move(fingerprint);
  }

  void print_surplus(const std::map<std::string, int64_t>& rows, const std::map<std::string, int64_t>& others,
                     std::string_view change) {
    for (const auto& [row, count] : rows) {
      const auto other = others.find(row);
      for (int64_t copy = other == others.end() ? 0 : other->second; copy < count; ++copy) {
        printer_.add(row, change);
        if (printer_.is_full()) printer_.flush();
      }
    }
  }

  void print(std::string_view row) {
    printer_.add(row);
    if (printer_.is_full()) flush();
  }

  void flush() {
    printer_.flush();
    if (options_.state_file.empty() || saved_ == bookmark_) return;
    bookmark_.save(options_.state_file);
    saved_ = bookmark_;
  }

  void tell_of_state() {
    const std::string& state = output_.state;
    if (std::exchange(told_state_, state) == state) return;
    if (state == "failed") {
      tell(fmt::format("{} has failed: {}", output_.name,
                       output_.last_error.empty() ? "its owner can see why" : output_.last_error));
    } else if (state.empty()) {
      tell(fmt::format("{} has been unregistered, or may no longer be read", output_.name));
    } else if (!options_.no_follow) {
      tell(fmt::format("{} {} {}", output_.name, state == "finished" ? "has" : "is", state));
    }
  }

  void wait_for_news() {
    if (channel_ != output_.channel) {
      channel_ = output_.channel;
      connection_->query("UNLISTEN *");
      // Rows may have come since the last look, so there is no waiting this time. A standby cannot listen.
      if (!channel_.empty() && !connection_->is_standby()) connection_->query("LISTEN " + channel_);
      return;
    }
    const milliseconds interval(static_cast<long>(options_.interval * 1000));
    if (!take_notifications()) {
      wait_readable(PQsocket(connection_->handle()),
                    channel_.empty() || connection_->is_standby() ? interval : std::max(interval, kListeningInterval));
      take_notifications();
    }
    check_output_is_read();
  }

  bool take_notifications() {
    if (PQconsumeInput(connection_->handle()) == 0) connection_->checked(nullptr);
    bool found = false;
    for (PGnotify* notification = nullptr; (notification = PQnotifies(connection_->handle())) != nullptr; found = true)
      PQfreemem(notification);
    return found;
  }

  Server& server_;
  const TailOptions& options_;
  std::optional<RawConnection> connection_;
  QueryOutput output_;
  std::optional<Bookmark> saved_;  // as the state file has it
  bool shows_changes_;
  RowPrinter printer_;
  Bookmark bookmark_;
  std::vector<OutputColumn> columns_;
  std::string fingerprint_;
  std::string channel_;
  std::string told_state_ = "running";
};

}  // namespace

int run(Server& server, const TailOptions& options) {
  Tail tail(server, options);
  return options.no_follow ? tail.print_once() : tail.follow();
}

}  // namespace dsms::client
