#include "client/common/progress_bar.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "client/common/terminal.hpp"

namespace dsms::client {

ProgressBar::ProgressBar(std::string_view label, std::string_view unit, bool wanted)
    : label_(printable(label)), unit_(unit), wanted_(wanted) {}

void ProgressBar::update(uint64_t count, std::optional<double> fraction) {
  const double now = seconds();
  if (!wanted_ || now - drawn_at_ < 0.1) return;
  drawn_at_ = now;
  const std::optional<TerminalSize> size = terminal_size(STDERR_FILENO);
  if (!size) return;

  std::string line = clipped(label_, size->columns / 5);
  const auto amount = static_cast<double>(count);
  std::string figures = fmt::format("{} {}  {}/s", human_count(amount), unit_, human_count(amount / now));
  if (fraction) {
    const double done = std::clamp(*fraction, 0.0, 1.0);
    const size_t length = size->columns / 5;
    line += fmt::format(" [{:<{}}] {:3}%", std::string(static_cast<size_t>(done * static_cast<double>(length)), '#'),
                        length, static_cast<int>(done * 100));
    if (done > 0) figures += fmt::format("  {} left", human_seconds(now / done - now));
  }
  std::fputs(fmt::format("\r{}\x1B[K", clipped(line + "  " + figures, size->columns - 1)).c_str(), stderr);
  drawn_ = true;
}

void ProgressBar::erase() {
  if (drawn_) std::fputs("\r\x1B[K", stderr);
  drawn_ = false;
}

double ProgressBar::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
}

}  // namespace dsms::client
