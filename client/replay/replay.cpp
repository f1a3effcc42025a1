#include "client/replay/replay.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <future>

#include "client/common/connection.hpp"
#include "client/common/names.hpp"
#include "client/common/progress_bar.hpp"
#include "client/common/raw_connection.hpp"
#include "client/common/terminal.hpp"

namespace dsms::client {

namespace {

constexpr const char* kReplayProgress = R"(
  SELECT packets, progress FROM dsms.sources
  WHERE stream = to_regclass($1)::text AND kind = 'file' AND state = 'running')";

uint64_t call_replay(RawConnection& connection, const ReplayOptions& options) {
  // The server would start from its data directory.
  const std::string path = std::filesystem::absolute(options.path);
  const auto speed = options.speed ? std::optional(fmt::format("{}", *options.speed)) : std::nullopt;
  try {
    return std::stoull(connection.value("SELECT dsms.replay($1, $2, $3, $4, $5)",
                                        {options.stream, path, options.filter, speed, options.no_finish ? "f" : "t"}));
  } catch (Error& error) {
    const bool lacks_right = error.sqlstate == "42501" && !std::string_view(error.what()).starts_with("must be owner");
    if (error.sqlstate == "58P01" || lacks_right) {
      error.hint += error.hint.empty() ? "" : "\n";
      error.hint += "The server reads the file itself. To send one from here, use \"dsms feed STREAM FILE\".";
    }
    throw;
  }
}

void show_progress(Server& server, const std::string& stream, const std::future<uint64_t>& replay, ProgressBar& bar) {
  const auto is_running = [&] { return replay.wait_for(std::chrono::milliseconds(200)) != std::future_status::ready; };
  try {
    if (!is_running()) return;
    Connection watcher(server);
    do {
      for (const auto& source : watcher.query(kReplayProgress, stream))
        bar.update(source[0].as<uint64_t>(),
                   source[1].is_null() ? std::nullopt : std::optional(source[1].as<double>()));
    } while (is_running() && !interrupted());
  } catch (const std::exception& error) {
    if (!interrupted()) tell(fmt::format("cannot show the progress: {}", first_line(error.what())));
  }
}

}  // namespace

int run(Server& server, const ReplayOptions& options) {
  RawConnection connection(server);
  find_relation(connection, options.stream, Sought::kStream);
  ProgressBar bar(std::filesystem::path(options.path).filename().string(), "packets");
  std::future<uint64_t> replay = std::async(std::launch::async, [&] { return call_replay(connection, options); });
  if (!options.quiet && terminal_size(STDERR_FILENO)) show_progress(server, options.stream, replay, bar);
  const uint64_t packets = replay.get();
  bar.erase();
  if (!options.quiet)
    write_output(fmt::format("{} packet{} in {}\n", packets, packets == 1 ? "" : "s", human_seconds(bar.seconds())));
  return kSucceeded;
}

}  // namespace dsms::client
