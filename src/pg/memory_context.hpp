#pragma once

#include "pg/guard.hpp"

extern "C" {
#include <utils/memutils.h>
}

namespace dsms::pg {

// Frees, as it goes out of scope, what PostgreSQL allocated meanwhile. Nothing that a rollback has yet to clean up,
// such as an executor, may be made in it.
class Scratch {
 public:
  Scratch()
      : context_(call([] { return AllocSetContextCreate(TopMemoryContext, "dsms scratch", ALLOCSET_DEFAULT_SIZES); })),
        previous_(MemoryContextSwitchTo(context_)) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    MemoryContextSwitchTo(previous_);
    MemoryContextDelete(context_);
  }

 private:
  MemoryContext context_;
  MemoryContext previous_;
};

// An object that is destroyed with the context, also after an error.
template <typename T, typename... Arguments>
T* make_in(MemoryContext context, Arguments&&... arguments) {
  auto* release = static_cast<MemoryContextCallback*>(call(MemoryContextAlloc, context, sizeof(MemoryContextCallback)));
  T* object = new T(std::forward<Arguments>(arguments)...);
  *release = {[](void* kept) { delete static_cast<T*>(kept); }, object, nullptr};
  MemoryContextRegisterResetCallback(context, release);
  return object;
}

}  // namespace dsms::pg
