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

LOCKTAG restore_tag(Oid query) {
  LOCKTAG tag;
  SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, ExtensionRelationId, query, kLockClass);
  return tag;
}

// DISCARD ALL may have released their locks.
std::vector<Oid> restored;

void hold_once(const LOCKTAG& tag) {
  if (pg::call(LockAcquire, &tag, ShareLock, true, false) != LOCKACQUIRE_OK)
    pg::call(LockRelease, &tag, ShareLock, true);
}

}  // namespace

void begin_restore(Oid query) {
  restored.push_back(query);
  hold_once(restore_tag(query));
}

void end_restore() {
  for (const Oid query : std::exchange(restored, {})) {
    const LOCKTAG tag = restore_tag(query);
    hold_once(tag);
    pg::call(LockRelease, &tag, ShareLock, true);
  }
}

bool is_restoring(Oid query) {
  const LOCKTAG tag = restore_tag(query);
  if (pg::call(LockAcquire, &tag, ExclusiveLock, false, true) == LOCKACQUIRE_NOT_AVAIL) return true;
  pg::call(LockRelease, &tag, ExclusiveLock, false);
  return false;
}

}  // namespace dsms::runtime
