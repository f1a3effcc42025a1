#pragma once

#include <string>

#include "capture_worker/source/source.hpp"

namespace dsms::runtime {

// A source that no caller waits for keeps its last fault, and after a failure is tried again, ever less often.
class Retries {
 public:
  engine::Time next() const { return next_; }
  const std::string& last_error() const { return last_error_; }

  // These log the fault, unless it is the same as the last.
  void warn(const std::string& source, const std::string& fault);
  void fail(const std::string& source, const capture::SourceError& error, engine::Time now);
  void succeed() { failures_ = 0; }

 private:
  engine::Time next_ = engine::kBeginning;
  int failures_ = 0;
  std::string last_error_;
};

}  // namespace dsms::runtime
