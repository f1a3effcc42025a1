// Long work on a stack of its own, so that it can be put aside and taken up again in a later transaction.
#pragma once

#include "engine/data/time.hpp"
#include "pg/postgres.hpp"

namespace dsms::pg {

class Fiber {
 public:
  explicit Fiber(std::function<void()> body);
  Fiber(Fiber&&) = delete;
  // Unwinds a body that has not ended.
  ~Fiber();

  // Returns true when the body ends, or false if it paused after `turn`. Throws what the body throws.
  bool run(engine::Duration turn);

  // Cheap enough to ask for each row. Always false outside a fiber.
  static bool turn_is_over();
  // Pauses if the turn is over, unless PostgreSQL is in the middle of something: a call, a subtransaction or a
  // memory context that the fiber began.
  static void offer_pause();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace dsms::pg
