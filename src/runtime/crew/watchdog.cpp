#include "runtime/crew/watchdog.hpp"

#include <csignal>

#include "pg/background.hpp"
#include "runtime/settings.hpp"

extern "C" {
#include <miscadmin.h>
#include <storage/latch.h>
#include <tcop/tcopprot.h>
#include <utils/timeout.h>
}

namespace dsms::runtime::watchdog {

namespace {

constexpr int kTickMilliseconds = 1000;
constexpr int kTicksOfGrace = 3;
constexpr int kNoQuery = -1;

TimeoutId timer;
volatile sig_atomic_t asked_to_exit = 0;
volatile sig_atomic_t ticks_since_asked = 0;
volatile sig_atomic_t ticks_in_query = kNoQuery;

bool is_stalled() { return max_stall() > 0 && ticks_in_query > max_stall(); }

void on_terminate(int /*signal*/) {
  asked_to_exit = 1;
  SetLatch(MyLatch);
}

void on_tick() {
  ticks_since_asked = ticks_since_asked + asked_to_exit;
  if (ticks_since_asked >= kTicksOfGrace) die(SIGTERM);
  if (ticks_in_query != kNoQuery) ticks_in_query = ticks_in_query + 1;
  if (is_stalled()) StatementCancelHandler(SIGINT);
}

}  // namespace

void handle_signals() { pg::handle_signals(on_terminate); }

void start() { timer = pg::call(RegisterTimeout, USER_TIMEOUT, on_tick); }

bool is_asked_to_exit() { return asked_to_exit != 0; }

void watch_epoch(const std::function<void()>& epoch) {
  enable_timeout_every(timer, pg::now() + kTickMilliseconds * engine::kMillisecond, kTickMilliseconds);
  epoch();
  disable_timeout(timer, false);
}

void watch_query(const std::function<void()>& body) {
  struct Watch {
    Watch() { ticks_in_query = 0; }
    ~Watch() {
      ticks_in_query = kNoQuery;
      QueryCancelPending = 0;
    }
  };
  const Watch watch;
  try {
    body();
  } catch (const pg::Error& error) {
    if (error.sqlstate() != ERRCODE_QUERY_CANCELED || !is_stalled()) throw;
    throw pg::Error(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED,
                    "the query held the others up for longer than dsms.max_stall allows");
  }
}

}  // namespace dsms::runtime::watchdog
