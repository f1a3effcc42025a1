#include "pg/fiber.hpp"

#include <sys/mman.h>
#include <ucontext.h>

#include <ctime>
#include <exception>
#include <utility>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

#include "engine/data/memory.hpp"

extern "C" {
#include <access/xact.h>
#include <miscadmin.h>
#include <tcop/tcopprot.h>
}

namespace dsms::pg {

namespace {

struct Unwind {};

struct StackBounds {
  const void* bottom = nullptr;
  size_t size = 0;
};

// Pages are given memory only as they are touched, and the lowest is a guard.
class Stack {
 public:
  Stack() : memory_(mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    if (memory_ == MAP_FAILED) throw std::bad_alloc();
    mprotect(memory_, 1, PROT_NONE);
  }
  Stack(Stack&&) = delete;
  ~Stack() { munmap(memory_, size_); }

  stack_t bounds() const { return {memory_, 0, size_}; }
  bool is_deep_enough() const { return size_ >= needed_size(); }

 private:
  // PostgreSQL measures its depth from where the fiber last went on, which may be as deep again.
  static size_t needed_size() { return size_t{2048} * max_stack_depth + (size_t{2} << 20); }

  size_t size_ = needed_size();
  void* memory_;
};

// Most bodies never pause, so they all use one stack.
std::unique_ptr<Stack> spare_stack;

engine::Time coarse_now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return time.tv_sec * engine::kSecond + time.tv_nsec / 1000;
}

// AddressSanitizer must be told of each change of stack.
void announce_switch([[maybe_unused]] void** locals, [[maybe_unused]] const StackBounds& to) {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_start_switch_fiber(locals, to.bottom, to.size);
#endif
}

StackBounds confirm_switch([[maybe_unused]] void* locals) {
  StackBounds from;
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(locals, &from.bottom, &from.size);
#endif
  return from;
}

// Brings back the account that was being charged, whatever the other side of a switch has left in force.
struct KeptCharge {
  static inline const engine::MemoryAccount kUnused{};
  engine::MemoryAccount::Charge charge{kUnused};
};

struct Surroundings {
  sigjmp_buf* handler = PG_exception_stack;
  MemoryContext memory = CurrentMemoryContext;
  int depth = GetCurrentTransactionNestLevel();
  bool is_handling = std::current_exception() != nullptr || std::uncaught_exceptions() > 0;

  bool operator==(const Surroundings&) const = default;
};

}  // namespace

struct Fiber::State {
  static void begin() {
    State& self = *running;
    self.outer_stack = confirm_switch(nullptr);
    set_stack_base();
    try {
      self.body();
    } catch (...) {
      self.failure = std::current_exception();
    }
    self.has_ended = true;
    announce_switch(nullptr, self.outer_stack);
  }

  void enter() {
    const pg_stack_base_t base = set_stack_base();
    restore_stack_base(base);
    State* previous = std::exchange(running, this);
    surroundings = {};
    void* locals = nullptr;
    announce_switch(&locals, {inner.uc_stack.ss_sp, inner.uc_stack.ss_size});
    swapcontext(&outer, &inner);
    confirm_switch(locals);
    running = previous;
    restore_stack_base(base);
  }

  void pause() {
    const KeptCharge charge;
    void* locals = nullptr;
    announce_switch(&locals, outer_stack);
    swapcontext(&inner, &outer);
    outer_stack = confirm_switch(locals);
    set_stack_base();
    if (must_unwind) throw Unwind();
  }

  static inline State* running = nullptr;

  std::function<void()> body;
  std::unique_ptr<Stack> stack;
  ucontext_t inner{};
  ucontext_t outer{};
  StackBounds outer_stack;
  Surroundings surroundings;
  std::exception_ptr failure;
  engine::Time turn_ends = 0;
  bool has_begun = false;
  bool has_ended = false;
  bool must_unwind = false;
};

Fiber::Fiber(std::function<void()> body) : state_(std::make_unique<State>()) {
  state_->body = std::move(body);
  state_->stack = spare_stack && spare_stack->is_deep_enough() ? std::move(spare_stack) : std::make_unique<Stack>();
  getcontext(&state_->inner);
  state_->inner.uc_stack = state_->stack->bounds();
  state_->inner.uc_link = &state_->outer;
  makecontext(&state_->inner, State::begin, 0);
}

Fiber::~Fiber() {
  const KeptCharge charge;
  state_->must_unwind = true;
  if (state_->has_begun && !state_->has_ended) state_->enter();
  spare_stack = std::move(state_->stack);
}

bool Fiber::run(engine::Duration turn) {
  state_->turn_ends = coarse_now() + turn;
  state_->has_begun = true;
  state_->enter();
  if (state_->failure) std::rethrow_exception(state_->failure);
  return state_->has_ended;
}

bool Fiber::turn_is_over() { return State::running != nullptr && coarse_now() >= State::running->turn_ends; }

void Fiber::offer_pause() {
  if (turn_is_over() && State::running->surroundings == Surroundings()) State::running->pause();
}

}  // namespace dsms::pg
