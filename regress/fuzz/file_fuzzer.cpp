// The input is a capture file, which is read with a filter or without one.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "capture_worker/source/source.hpp"

using namespace dsms::capture;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // A small compressed file can hold millions of packets.
  constexpr int kMostReads = 20;
  static const int file = memfd_create("capture", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != static_cast<ssize_t>(size)) std::abort();
  try {
    const auto source =
        open_files({"/proc/self/fd/" + std::to_string(file), size % 2 == 0 ? "" : "not port 7", {}, false});
    for (int i = 0; i < kMostReads && !source->status().ended; ++i) source->read(~ColumnSet{0}, 200);
  } catch (const SourceError& error) {
    if (error.sqlstate.size() != 5) std::abort();
  }
  return 0;
}
