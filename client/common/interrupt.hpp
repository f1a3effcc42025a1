#pragma once

#include <chrono>
#include <functional>
#include <stop_token>

namespace dsms::client {

// From now on, SIGINT and SIGTERM ask the program to stop, and SIGPIPE is ignored. A second signal ends the program at
// once, as do five seconds without an end. Call this before any thread starts.
void catch_interrupts();

std::stop_token interrupt_token();
inline bool interrupted() { return interrupt_token().stop_requested(); }

// `OnInterrupt guard(interrupt_token(), action)` runs the action, in another thread, if the signal comes meanwhile.
using OnInterrupt = std::stop_callback<std::function<void()>>;

// Returns true when `descriptor` can be read, and false after the time, or at an interrupt. A negative time is no
// limit.
bool wait_readable(int descriptor, std::chrono::milliseconds time);

// Returns early at an interrupt.
inline void pause_for(std::chrono::milliseconds time) { wait_readable(-1, time); }

}  // namespace dsms::client
