#include "client/feed/feed.hpp"

#include "capture_worker/source/capture_file.hpp"
#include "client/feed/commits.hpp"
#include "client/feed/formats.hpp"
#include "client/feed/values.hpp"

namespace dsms::client::feed {

namespace {

// Rows that were late are no error on some streams, but must not go unmentioned. The counts are the whole stream's,
// and stay 0 for a role that may not read it.
class LateRows {
 public:
  LateRows(RawConnection& connection, const Target& target) : connection_(connection), target_(target) {}

  void warn() {
    const uint64_t count = set_aside();
    if (count <= before_) return;
    tell(fmt::format("warning: the stream set aside {} meanwhile; dsms.rejected_rows says why",
                     counted(count - before_, target_.has_packets ? "packet" : "row")));
  }

 private:
  uint64_t set_aside() {
    if (target_.refuses_late_rows) return 0;
    return std::stoull(
        connection_.value("SELECT coalesce(max(set_aside_rows), 0) FROM dsms.streams WHERE name = $1", {target_.name}));
  }

  RawConnection& connection_;
  const Target& target_;
  uint64_t before_ = set_aside();
};

class Feed {
 public:
  Feed(Server& server, const Options& options) : options_(options), input_(options.file), connection_(server) {
    configure_session(connection_, options);
    target_.emplace(connection_, options.stream);
    loader_.emplace(connection_, *target_, input_.name(), options.quiet);
  }

  int run() {
    const auto started = std::chrono::steady_clock::now();
    LateRows late_rows(connection_, *target_);
    try {
      load();
      loader_->end_progress();
      const std::chrono::duration<double> time = std::chrono::steady_clock::now() - started;
      loader_->note(
          fmt::format("loaded {} into {} in {}", loader_->committed(), target_->name, human_seconds(time.count())));
      if (is_capture_ && loader_->committed_rows() > 0) end_capture();
      late_rows.warn();
    } catch (const std::exception& error) {
      loader_->end_progress();
      const int status = interrupted() ? kInterrupted : report(error);
      tell((interrupted() ? "interrupted: " : "") + loader_->outcome());
      return status;
    }
    return kSucceeded;
  }

 private:
  void load() {
    try {
      send_all();
    } catch (const capture::SourceError& error) {
      throw Error(error.what(), {}, error.hint);
    } catch (const Error& error) {
      if (error.sqlstate.empty() && !interrupted()) loader_->check_earlier_rows();
      throw;
    }
    // The same interrupt may have ended the writer of the pipe.
    stop_if_interrupted();
    loader_->commit();
  }

  static void stop_if_interrupted() {
    if (interrupted()) throw Error("interrupted");
  }

  void send_all() {
    Commits commits(options_, *loader_);
    capture::Pipe bytes = input_.open([&](std::chrono::nanoseconds waited) {
      stop_if_interrupted();
      loader_->show_progress(input_.fraction_read());
      return commits.pulse(waited);
    });
    is_capture_ = capture::is_capture(bytes.start());
    if (is_capture_) return send_packets(std::move(bytes), input_, connection_, *target_, options_, *loader_);
    if (!options_.filter.empty()) throw Error("--filter is for captures, and the input is not one");
    if (bytes.start() == capture::Pipe::Start{'P', 'K', 3, 4})
      throw Error("the input is a ZIP archive or a spreadsheet", {}, "Unpack it, or save it as CSV.");
    Text text(std::move(bytes), options_.encoding);
    (is_json(text) ? send_json : send_table)(text, *target_, options_, *loader_);
  }

  // A title in square brackets does not go on as an array of objects does.
  bool is_json(Text& text) const {
    if (!options_.format.empty()) return options_.format == "json";
    if (options_.no_header || !options_.columns.empty() || options_.skip > 0) return false;
    static constexpr ByteSet kBeforeObject(" \t\r\n[");
    text.skip_byte_order_mark();
    size_t position = 0;
    while (text.has(position) && kBeforeObject.has(text.at(position))) ++position;
    return text.has(position) && (text.at(position) == '{' || text.at(position) == ']');
  }

  // As dsms.replay() ends. Only the owner may finish a stream.
  void end_capture() {
    if (!options_.no_finish && target_->is_owned) {
      connection_.query("SELECT dsms.finish($1)", {target_->name});
    } else if (!options_.no_finish) {
      loader_->note("the stream stays open; its last windows come out when its owner calls dsms.finish()");
    }
    connection_.query("SELECT dsms.sync()");
  }

  const Options& options_;
  Input input_;
  RawConnection connection_;
  std::optional<Target> target_;
  std::optional<Loader> loader_;
  bool is_capture_ = false;
};

}  // namespace

int run(Server& server, const Options& options) { return Feed(server, options).run(); }

}  // namespace dsms::client::feed
