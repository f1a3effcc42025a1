#pragma once

#include "runtime/sources/file_reader.hpp"

namespace dsms::runtime {

// One call of dsms.replay.
class Replay {
 public:
  Replay() = default;
  explicit Replay(ReplayRequest request);

  // Returns whether it got anything.
  bool pump(Sequencer& sequencer, Stream& stream);
  bool has_begun() const { return reader_.has_begun(); }
  bool has_ended() const { return state_ != State::kRunning; }
  bool is_flat_out() const { return !has_ended() && !request_.speed; }
  const ReplayResult& result() const { return result_; }
  SourceStatus status(Oid stream) const;

  void persist(engine::Archive& archive) { archive(request_, result_, reader_, state_); }

 private:
  enum class State : uint8_t { kRunning, kFinished, kCancelled, kFailed };

  bool is_cancelled(Oid stream);
  void end(State state, Sequencer& sequencer, Stream& stream);

  ReplayRequest request_;
  ReplayResult result_;
  FileReader reader_;
  State state_ = State::kRunning;
  bool has_caller_ = false;  // not after a crash
};

}  // namespace dsms::runtime
