// The command line. CLI11 is slow to compile, so no other file includes it.

#include <CLI/CLI.hpp>
#include <climits>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "client/common/error.hpp"
#include "client/common/interrupt.hpp"
#include "client/common/server.hpp"
#include "client/common/terminal.hpp"
#include "client/doctor/doctor.hpp"
#include "client/feed/feed.hpp"
#include "client/replay/replay.hpp"
#include "client/serve/serve.hpp"
#include "client/status/metrics.hpp"
#include "client/tail/tail.hpp"
#include "client/top/top.hpp"

namespace dsms::client {

namespace {

class CommandLine {
 public:
  CommandLine() {
    program_.set_help_flag("-?,--help", "Show this help");
    program_.set_version_flag("-V,--version", "dsms (stream_dsms) " DSMS_VERSION, "Show the version");
    program_.require_subcommand(0, 1);
    program_.get_formatter()->column_width(34);
    add_connection_options(program_);
  }

  // `describe` binds the command's arguments to its options. `run(Server&, const Options&)` gives the exit status.
  template <typename Options>
  void add(const std::string& name, const std::string& summary, void (*describe)(CLI::App&, Options&)) {
    const auto options = std::make_shared<Options>();
    CLI::App* command = program_.add_subcommand(name, summary)->group("Commands");
    describe(*command, *options);
    add_connection_options(*command);
    actions_[name] = [options](Server& server) { return run(server, *options); };
  }

  int execute(int argc, char** argv) {
    try {
      program_.parse(argc, argv);
      if (program_.get_subcommands().empty()) throw CLI::RequiredError("A command");
    } catch (const CLI::Success& request) {
      return program_.exit(request);
    } catch (const CLI::ParseError& error) {
      report(Error(error.what(), {}, "Try \"dsms --help\" or \"dsms COMMAND --help\"."));
      return kBadUsage;
    }
    const std::string name = program_.get_subcommands().front()->get_name();
    Server server(connection_, name);
    catch_interrupts();
    return actions_.at(name)(server);
  }

 private:
  void add_connection_options(CLI::App& command) {
    for (CLI::Option* option : {
             command.add_option("-d,--dbname", connection_.database, "Database, connection string or URI"),
             command.add_option("-h,--host", connection_.host, "Server's host or socket directory"),
             command.add_option("-p,--port", connection_.port, "Server's port"),
             command.add_option("-U,--username", connection_.user, "Role to connect as"),
             command.add_flag("-w,--no-password", connection_.never_prompt, "Never ask for a password"),
             command.add_flag("-W,--password", connection_.always_prompt, "Ask for a password before connecting"),
         }) {
      option->group("Connection options")->take_last();
    }
  }

  CLI::App program_{"The client of stream_dsms, which runs continuous queries in PostgreSQL.", "dsms"};
  ConnectionOptions connection_;
  std::map<std::string, std::function<int(Server&)>> actions_;
};

void add_interval(CLI::App& command, double& seconds, const std::string& help) {
  command.add_option("-i,--interval", seconds, help)
      ->check(CLI::Range(0.01, 86400.0).description(""))
      ->type_name("SECONDS")
      ->capture_default_str();
}

void describe_tail(CLI::App& command, TailOptions& options) {
  command.add_option("QUERY", options.query, "A continuous query")->required();
  command.add_option("--format", options.format, "How rows are printed")
      ->transform(CLI::IsMember({"table", "csv", "json"}, CLI::ignore_case))
      ->capture_default_str();
  CLI::Option* instants =
      command.add_option("-n,--instants", options.instants, "Start with so many of the last instants")
          ->check(CLI::Range(0, INT_MAX).description(""))
          ->capture_default_str();
  CLI::Option* since =
      command.add_option("--since", options.since, "Start at a timestamp, or an interval before the last instant")
          ->excludes(instants);
  command.add_flag("--all", options.all, "Start with the first row")->excludes(instants, since);
  command.add_flag("--no-follow", options.no_follow, "End after the rows that are there now");
  command.add_flag("--no-header", options.no_header, "Leave out the columns' names");
  command.add_option("--state", options.state_file, "Keep the position in this file, and resume from it")
      ->type_name("FILE");
  add_interval(command, options.interval, "Time between looks at a query that does not notify");
}

void describe_top(CLI::App& command, TopOptions& options) {
  add_interval(command, options.interval, "Time between updates");
  command.add_option("-n,--count", options.count, "End after so many updates")
      ->check(CLI::Range(1, INT_MAX).description(""));
  command.add_flag("-b,--batch", options.batch, "Print each update below the last");
}

void describe_replay(CLI::App& command, ReplayOptions& options) {
  command.add_option("STREAM", options.stream, "A packet stream")->required();
  command.add_option("PATH", options.path, "A file on the server, or a glob in quotes")->required();
  command.add_option("--filter", options.filter, "Take only the packets that match, as in tcpdump");
  command.add_option("--speed", options.speed, "So many times real time, instead of flat out");
  command.add_flag("--no-finish", options.no_finish, "Leave the stream open for more");
  command.add_flag("-q,--quiet", options.quiet, "Show neither progress nor the count");
}

template <typename Options>
void no_arguments(CLI::App& /*command*/, Options& /*options*/) {}

void describe_serve(CLI::App& command, ServeOptions& options) {
  command.add_option("--listen", options.address, "Address to listen on")->type_name("ADDRESS")->capture_default_str();
  command.add_option("--http-port", options.port, "Port to listen on; 0 takes a free one")
      ->check(CLI::Range(0, 65535).description(""))
      ->capture_default_str();
  command.add_option("--allow-host", options.host_names, "A name by which browsers reach this machine")
      ->type_name("NAME")
      ->allow_extra_args(false);
  command.add_option("--token-file", options.token_file, "Holds the token; else DSMS_TOKEN does, or it is random")
      ->type_name("FILE");
  CLI::Option* certificate =
      command.add_option("--tls-cert", options.certificate_file, "Serve HTTPS with this certificate")
          ->type_name("FILE");
  CLI::Option* key = command.add_option("--tls-key", options.key_file, "The certificate's key")->type_name("FILE");
  certificate->needs(key);
  key->needs(certificate);
  // The page waits for an answer a little longer than the longest.
  command.add_option("--timeout", options.statement_seconds, "Longest time for a statement")
      ->check(CLI::Range(0.1, 25.0).description(""))
      ->type_name("SECONDS")
      ->capture_default_str();
}

void describe_feed(CLI::App& command, feed::Options& options) {
  const auto choice = [&](const char* name, std::string& value, const std::vector<std::string>& words,
                          const char* help) {
    return command.add_option(name, value, help)->transform(CLI::IsMember(words, CLI::ignore_case));
  };
  const CLI::Validator one_character(
      [](std::string& text) {
        if (text == "tab" || text == "\\t") text = "\t";
        return text.size() == 1 && text.find_first_of("\"\r\n") != 0 ? "" : "must be one character, or tab";
      },
      "");
  command.add_option("STREAM", options.stream, "The stream to send to")->required();
  command.add_option("FILE", options.file, "Plain, gzip or zstd; standard input if left out");
  choice("--format", options.format, {"csv", "tsv", "copy", "json"}, "Found from the content if left out");
  command.add_option("--encoding", options.encoding, "Unless it is UTF-8 or has a byte order mark");
  command.add_flag("--ignore-unknown", options.ignore_unknown, "Leave out fields that the stream has no column for");
  CLI::Option* single = command.add_flag("-1,--single-transaction", options.single_transaction,
                                         "Commit only at the end, however slow the pipe");
  command.add_option("--commit-every", options.commit_every, "Commit at this interval, even in a file")
      ->check(CLI::Range(0.0, 86400.0).description(""))
      ->type_name("SECONDS")
      ->excludes(single);
  command.add_flag("-q,--quiet", options.quiet, "Show only warnings and errors");

  command.option_defaults()->group("Options for CSV and TSV");
  command.add_option("--delimiter", options.delimiter, "Found from the header if left out")->transform(one_character);
  command.add_flag("--no-quotes", options.no_quotes, "Double quotes are ordinary text");
  command.add_flag("--no-header", options.no_header, "The fields are the stream's columns, in order");
  command.add_option("--columns", options.columns, "There is no header, and these are the fields: a,b,-,d")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--skip", options.skip, "Leave out so many lines at the start");
  command.add_option("--null", options.null, "What stands for NULL, in place of an empty field");

  command.option_defaults()->group("Options for values");
  choice("--decimal", options.decimal, {"point", "comma"}, "The decimal mark; the other one groups thousands");
  choice("--date-order", options.date_order, {"dmy", "mdy", "ymd"}, "For dates such as 01/02/2024");
  command.add_option("--time-zone", options.time_zone, "For times that name none");
  choice("--epoch", options.epoch, {"s", "ms", "us", "ns"}, "The unit of times that count from 1970");

  command.option_defaults()->group("Options for captures");
  command.add_option("--filter", options.filter, "Send only packets that match, as for tcpdump");
  command.add_flag("--no-finish", options.no_finish, "Leave the stream open for the next capture");
}

int run_command(int argc, char** argv) {
  CommandLine commands;
  commands.add("feed", "Send CSV, TSV, JSON or a capture to a stream", describe_feed);
  commands.add("tail", "Follow a query's output", describe_tail);
  commands.add("top", "Watch streams, queries and sources", describe_top);
  commands.add("replay", "Have the server read its capture files into a stream", describe_replay);
  commands.add("metrics", "Print the status in Prometheus's format", no_arguments<MetricsOptions>);
  commands.add("doctor", "Check the installation, and say how to mend it", no_arguments<DoctorOptions>);
  commands.add("serve", "Show streams, results and plans in a browser", describe_serve);
  return commands.execute(argc, argv);
}

}  // namespace

}  // namespace dsms::client

int main(int argc, char** argv) {
  using namespace dsms::client;
  use_utf8();
  try {
    return run_command(argc, argv);
  } catch (const OutputClosed&) {
    return kSucceeded;
  } catch (const std::exception& error) {
    const int status = report(error);
    return interrupted() ? kInterrupted : status;
  }
}
