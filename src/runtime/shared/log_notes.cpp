#include "runtime/shared/log_notes.hpp"

#include <utility>

#include "runtime/shared/control.hpp"

extern "C" {
#include <miscadmin.h>
}

namespace dsms::runtime {

void leave_note(const LogNote& note) {
  const LockedControl locked;
  LogNoteRing& ring = locked->log_notes;
  ring.notes[++ring.last % ring.notes.size()] = note;
  WorkerSlot* slot = locked->find(MyDatabaseId);
  if (slot != nullptr && slot->first_unread_note == 0) slot->first_unread_note = ring.last;
}

bool take_notes(std::vector<LogNote>& notes) {
  const LockedControl locked;
  const LogNoteRing& ring = locked->log_notes;
  const uint64_t first = std::exchange(locked->find(MyDatabaseId)->first_unread_note, 0);
  if (first == 0) return true;
  if (ring.last - first >= ring.notes.size()) return false;
  for (uint64_t number = first; number <= ring.last; ++number) {
    const LogNote& note = ring.notes[number % ring.notes.size()];
    if (note.database == MyDatabaseId) notes.push_back(note);
  }
  return true;
}

}  // namespace dsms::runtime
