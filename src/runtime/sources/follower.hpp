#pragma once

#include "runtime/sources/file_reader.hpp"
#include "runtime/sources/retries.hpp"

namespace dsms::runtime {

// Reads the files of a directory as another program writes them, until it is stopped.
class Follower {
 public:
  // The entry is not saved, since the catalog has it.
  void set_entry(const pg::CaptureEntry& entry) { entry_ = entry; }
  Oid stream() const { return entry_.stream; }

  // Returns whether it got any packets.
  bool pump(Sequencer& sequencer, Stream& stream);
  void stop(const Stream& stream) { reader_.end_gap(entry_.stream, stream.state().greatest); }

  bool has_begun() const { return reader_.has_begun(); }
  // Whether it has read all that had been written by then, or cannot.
  bool has_caught_up(engine::Time time) const { return has_failed_ || reader_.read_through() >= time; }
  engine::Time retry_time() const { return has_failed_ ? retries_.next() : engine::kNever; }
  SourceStatus status() const;

  void persist(engine::Archive& archive) { archive(reader_); }

 private:
  pg::CaptureEntry entry_;
  FileReader reader_;
  Retries retries_;
  bool has_failed_ = false;
};

}  // namespace dsms::runtime
