#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace dsms::client {

// One line on standard error, which is redrawn in place and erased at the end. It shows only on a terminal.
class ProgressBar {
 public:
  // `unit` is what is counted, such as "rows".
  ProgressBar(std::string_view label, std::string_view unit, bool wanted = true);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  // `fraction` is from 0 to 1, if the end is known. The line is drawn at most ten times a second.
  void update(uint64_t count, std::optional<double> fraction);

  // Makes way for a message. The next update draws the line again.
  void erase();

  double seconds() const;

 private:
  std::string label_;
  std::string unit_;
  bool wanted_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  double drawn_at_ = 0;
};

}  // namespace dsms::client
