#include "runtime/restore_lock.hpp"

#include "pg/guard.hpp"

extern "C" {
#include <catalog/pg_extension_d.h>
#include <miscadmin.h>
#include <storage/lock.h>
}

namespace dsms::runtime {

namespace {

// SQL's advisory locks use the classes 1 and 2, so this is none of theirs.
constexpr uint16_t kLockClass = 0x4453;

LOCKTAG restore_tag() {
  LOCKTAG tag;
  SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, ExtensionRelationId, 0, kLockClass);
  return tag;
}

bool is_held = false;

}  // namespace

void begin_restore() {
  const LOCKTAG tag = restore_tag();
  if (!is_held) pg::call(LockAcquire, &tag, ShareLock, true, false);
  is_held = true;
}

void end_restore() {
  const LOCKTAG tag = restore_tag();
  if (std::exchange(is_held, false)) pg::call(LockRelease, &tag, ShareLock, true);
}

bool is_restoring() {
  const LOCKTAG tag = restore_tag();
  if (pg::call(LockAcquire, &tag, ExclusiveLock, false, true) == LOCKACQUIRE_NOT_AVAIL) return true;
  pg::call(LockRelease, &tag, ExclusiveLock, false);
  return false;
}

}  // namespace dsms::runtime
