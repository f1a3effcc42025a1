#pragma once

#include "pg/guard.hpp"

extern "C" {
#include <utils/memutils.h>
}

namespace dsms::pg {

// A memory context that lasts as long as its owner, through any number of transactions.
using LastingContext = std::unique_ptr<MemoryContextData, void (*)(MemoryContext)>;

inline LastingContext make_lasting_context() {
  return {call([] { return AllocSetContextCreate(TopMemoryContext, "dsms expression", ALLOCSET_SMALL_SIZES); }),
          MemoryContextDelete};
}

template <typename Tree>
Tree* copy_into(const LastingContext& memory, const Tree* tree) {
  return call([&] {
    MemoryContext previous = MemoryContextSwitchTo(memory.get());
    void* copy = copyObjectImpl(tree);
    MemoryContextSwitchTo(previous);
    return static_cast<Tree*>(copy);
  });
}

}  // namespace dsms::pg
