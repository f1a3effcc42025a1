// The command line. CLI11 is slow to compile, so no other file includes it.

#include <CLI/CLI.hpp>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "client/common/error.hpp"
#include "client/common/interrupt.hpp"
#include "client/common/server.hpp"
#include "client/common/terminal.hpp"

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

int run_command(int argc, char** argv) {
  CommandLine commands;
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
