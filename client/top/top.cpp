#include "client/top/top.hpp"

#include <fmt/core.h>
#include <termios.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <utility>

#include "client/top/overview.hpp"

namespace dsms::client {

namespace {

using std::chrono::milliseconds;

// The terminal's second screen, with keys read as they are pressed.
class Screen {
 public:
  Screen() : has_keyboard_(tcgetattr(STDIN_FILENO, &saved_) == 0) {
    termios mode = saved_;
    mode.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    // Either would leave the shell on this screen.
    mode.c_cc[VSUSP] = mode.c_cc[VQUIT] = _POSIX_VDISABLE;
    if (has_keyboard_) tcsetattr(STDIN_FILENO, TCSANOW, &mode);
    write_output("\x1B[?1049h\x1B[?25l");
  }
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen() {
    std::fputs("\x1B[?25h\x1B[?1049l", stdout);
    std::fflush(stdout);
    if (has_keyboard_) tcsetattr(STDIN_FILENO, TCSAFLUSH, &saved_);
  }

  static void show(const std::vector<std::string>& lines, TerminalSize size) {
    std::string text;
    for (size_t row = 0; row < size.rows; ++row)
      text += fmt::format("\x1B[{}H\x1B[K{}", row + 1, row < lines.size() ? clipped(lines[row], size.columns) : "");
    write_output(text);
  }

  // Returns false if the user has asked to quit.
  bool wait(milliseconds time) const {
    char key = 0;
    const bool pressed = wait_readable(has_keyboard_ ? STDIN_FILENO : -1, time);
    return !interrupted() && (!pressed || (read(STDIN_FILENO, &key, 1) == 1 && key != 'q' && key != 'Q'));
  }

 private:
  termios saved_{};
  bool has_keyboard_;
};

void print_overviews(Server& server, milliseconds interval, std::optional<int> count) {
  Connection connection(server);
  Status before(connection);
  for (int printed = 0; printed != count; ++printed) {
    pause_for(interval);
    if (interrupted()) return;
    Status now(connection);
    std::string text = printed == 0 ? "" : "\n";
    for (const std::string& line : overview(now, before, std::nullopt)) text += line + "\n";
    write_output(text);
    before = std::move(now);
  }
}

void show_overviews(Server& server, milliseconds interval, std::optional<int> count) {
  constexpr milliseconds kResizeDelay{100};
  std::optional<Connection> connection(std::in_place, server);
  Status now(*connection);
  Status before = now;
  std::string failure;
  const Screen screen;
  for (int shown = 0; shown != count; ++shown) {
    const auto due = std::chrono::steady_clock::now() + interval;
    std::optional<TerminalSize> drawn;
    do {
      const TerminalSize size = terminal_size(STDOUT_FILENO).value_or(TerminalSize{1, 1});
      if (size != drawn) Screen::show(failure.empty() ? overview(now, before, size) : std::vector{failure}, size);
      drawn = size;
      if (!screen.wait(std::min(interval, kResizeDelay))) return;
    } while (std::chrono::steady_clock::now() < due);
    try {
      if (!connection) connection.emplace(server);
      before = std::exchange(now, Status(*connection));
      failure.clear();
    } catch (const std::exception& error) {
      if (interrupted()) return;
      if (!is_connection_failure(error)) throw;
      connection.reset();
      failure = "No connection; trying again. " + printable(first_line(error.what()));
    }
  }
}

}  // namespace

int run(Server& server, const TopOptions& options) {
  const milliseconds interval(static_cast<long>(options.interval * 1000));
  if (!options.batch && terminal_size(STDOUT_FILENO)) {
    show_overviews(server, interval, options.count);
  } else {
    print_overviews(server, interval, options.batch ? options.count : options.count.value_or(1));
  }
  return kSucceeded;
}

}  // namespace dsms::client
