// The ways in which the rows of one partition may still come to match, and what one more row does to them.
#pragma once

#include "engine/host.hpp"
#include "engine/pattern/convoy.hpp"

namespace dsms::engine {

// One way to match. Those with the same `start` make up an attempt.
struct Thread {
  Time deadline;  // the time of the last row that it could take
  RowId start;
  uint32_t state;
  StepId step;
  Variables seen;  // the forbidden variables that a row has fitted since its last step

  bool is_done() const { return state < Automaton::kStart; }
};

// In order of their start, and then of preference. A thread that is done is the last of its attempt. Where there is a
// convoy, the first is its leader, and has the start and the deadline of its first rider.
using Threads = Vector<Thread>;

// A row, as the automaton sees it.
struct PatternEvent {
  Time time;
  Time deadline;     // of a match that starts with it
  Variables fits;    // as far as the row alone tells
  Variables unsure;  // those of them for which each thread needs a trial
  RowId row;
  RowId next;  // the partition's next event
};

class ThreadMover {
 public:
  ThreadMover(const PatternSpec& spec, Trail& trail, Host& host);

  // Adds the attempt that starts at the event, if it could come to anything.
  void start(Threads& threads, const PatternEvent& event);
  // Makes the steps that the threads would take, where the event is unsure, and lists them by variable. Returns whether
  // there are any. Before `move`, the caller gives them their running values, and refuses those that do not fit.
  bool propose(const Threads& threads, const PatternEvent& event, std::vector<Selection>& trials);
  // `trials` is the first of the steps that were proposed.
  void move(Threads& threads, ConvoyPtr& convoy, const PatternEvent& event, StepId trials);
  // Puts the attempts that can into the convoy.
  void gather(Threads& threads, ConvoyPtr& convoy) {
    if (threads.size() >= (convoy ? 2 : kFewestRiders) && forms_convoys_) board(threads, convoy);
  }
  // Ends the attempts with that deadline. Each leaves its best match, if it has one.
  void expire(Threads& threads, ConvoyPtr& convoy, Time deadline) const;

 private:
  static constexpr size_t kFewestRiders = 4;

  struct Twin {
    uint64_t stamp = 0;
    size_t place = 0;
  };

  // Returns whether the thread has come to a match, which puts an end to the rest of its attempt.
  bool move_one(const Thread& thread, const PatternEvent& event, StepId trials);
  void board(Threads& threads, ConvoyPtr& convoy);
  // After the leader has moved on from that step. Unless it has gone just one way, the riders become threads again.
  void follow(ConvoyPtr& convoy, StepId from, bool has_matched);
  // Unless a preferred thread has the same future.
  void add(const Thread& thread);
  bool are_twins(const Thread& one, const Thread& other) const;
  bool has_twin(const Thread& thread);
  bool has_hashed_twin(const Thread& thread, size_t threads);

  const PatternSpec& spec_;
  const std::vector<Automaton::State>& states_;
  Trail& trail_;
  Host& host_;
  // Whether a match of the oldest attempt is sure to reach as far as any row that it has taken, and to leave no match
  // that starts before.
  bool oldest_covers_;
  bool forms_convoys_;

  Threads moved_;
  RowId oldest_ = 0;
  size_t oldest_threads_ = 0;  // in `moved_`, once a later attempt has one there
  RowId attempt_ = 0;          // the last that has added a thread
  size_t attempt_begin_ = 0;
  Vector<Twin> twins_;  // a hash table over that attempt's threads, which a new stamp empties
  uint64_t stamp_ = 0;
};

}  // namespace dsms::engine
