#include "runtime/sources/follower.hpp"

namespace dsms::runtime {

bool Follower::pump(Sequencer& sequencer, Stream& stream) {
  if (has_failed_ && sequencer.now() < retries_.next()) return false;
  has_failed_ = false;
  bool got_packets = false;
  try {
    got_packets = reader_.pump(sequencer, stream, {capture::SourceKind::kDirectory, entry_.name, entry_.filter});
    if (got_packets) retries_.succeed();
    for (const std::string& warning : reader_.take_warnings()) retries_.warn(entry_.name, warning);
  } catch (const capture::SourceError& error) {
    has_failed_ = true;
    retries_.fail(entry_.name, error, sequencer.now());
  }
  return got_packets;
}

SourceStatus Follower::status() const {
  return reader_.describe({entry_.stream, "directory", entry_.name, entry_.filter, has_failed_ ? "failed" : "running",
                           retries_.last_error()});
}

}  // namespace dsms::runtime
