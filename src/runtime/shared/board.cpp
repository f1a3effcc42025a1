#include "runtime/shared/board.hpp"

#include "pg/guard.hpp"
#include "pg/version.hpp"
#include "runtime/shared/control.hpp"

extern "C" {
#include <lib/dshash.h>
#include <miscadmin.h>
#include <utils/memutils.h>
}

namespace dsms::runtime::board {

namespace {

struct FullKey {
  explicit FullKey(const Key& local) : key(local) {}

  Key key;
  uint64_t database = MyDatabaseId;
};
static_assert(std::has_unique_object_representations_v<FullKey>, "keys are hashed as bytes");

struct Entry {
  FullKey key;
  dsa_pointer data;
  size_t size;
};

dsa_area* area = nullptr;
dshash_table* table = nullptr;

void create_or_attach(Control* control) {
  if (control->board_tranche == 0) control->board_tranche = LWLockNewTrancheId();
  LWLockRegisterTranche(control->board_tranche, "stream_dsms_board");
  const dshash_parameters parameters = pg::bytewise_dshash(sizeof(FullKey), sizeof(Entry), control->board_tranche);
  MemoryContext previous = MemoryContextSwitchTo(TopMemoryContext);
  if (control->board_table == InvalidDsaPointer) {
    area = dsa_create(control->board_tranche);
    table = dshash_create(area, &parameters, nullptr);
    dsa_pin(area);
    control->board_area = dsa_get_handle(area);
    control->board_table = dshash_get_hash_table_handle(table);
  } else {
    area = dsa_attach(control->board_area);
    table = dshash_attach(area, &parameters, control->board_table, nullptr);
  }
  dsa_pin_mapping(area);
  MemoryContextSwitchTo(previous);
}

void attach() {
  if (table != nullptr) return;
  const LockedControl locked;
  pg::call(create_or_attach, locked.operator->());
}

// Calls `use` on the entry while it is locked, if there is one.
template <typename Use>
void with_entry(const Key& key, bool exclusive, Use use) {
  attach();
  const FullKey full(key);
  pg::call([&] {
    auto* entry = static_cast<Entry*>(dshash_find(table, &full, exclusive));
    if (entry == nullptr) return;
    use(*entry);
    dshash_release_lock(table, entry);
  });
}

void erase_where(const std::function<bool(const FullKey&)>& unwanted) {
  attach();
  pg::call([&] {
    dshash_seq_status scan;
    dshash_seq_init(&scan, table, true);
    while (const auto* entry = static_cast<Entry*>(dshash_seq_next(&scan))) {
      if (!unwanted(entry->key)) continue;
      dsa_free(area, entry->data);
      dshash_delete_current(&scan);
    }
    dshash_seq_term(&scan);
  });
}

}  // namespace

void put_bytes(const Key& key, std::string_view bytes, bool overwrite) {
  attach();
  const FullKey full(key);
  pg::call([&] {
    dsa_pointer spare = dsa_allocate_extended(area, bytes.size(), DSA_ALLOC_HUGE);
    memcpy(dsa_get_address(area, spare), bytes.data(), bytes.size());
    bool found = false;
    auto* entry = static_cast<Entry*>(dshash_find_or_insert(table, &full, &found));
    if (!found) entry->data = InvalidDsaPointer;
    if (!found || overwrite) {
      std::swap(entry->data, spare);
      entry->size = bytes.size();
    }
    dshash_release_lock(table, entry);
    if (spare != InvalidDsaPointer) dsa_free(area, spare);
  });
}

std::optional<std::string> get_bytes(const Key& key) {
  std::optional<std::string> bytes;
  with_entry(key, false, [&](const Entry& entry) {
    const auto* data = static_cast<const char*>(dsa_get_address(area, entry.data));
    bytes.emplace(data, entry.size);
  });
  return bytes;
}

void modify(const Key& key, const std::function<void(void*)>& change) {
  with_entry(key, true, [&](const Entry& entry) { change(dsa_get_address(area, entry.data)); });
}

void erase(const Key& key) {
  attach();
  const FullKey full(key);
  pg::call([&] {
    auto* entry = static_cast<Entry*>(dshash_find(table, &full, true));
    if (entry == nullptr) return;
    dsa_free(area, entry->data);
    dshash_delete_entry(table, entry);
  });
}

std::vector<Oid> relations_with(Topic topic) {
  std::vector<Oid> relations;
  erase_where([&](const FullKey& full) {
    if (full.database == MyDatabaseId && full.key.topic == topic) relations.push_back(full.key.relation);
    return false;
  });
  return relations;
}

void erase_relation(Oid relation) {
  erase_where([&](const FullKey& full) { return full.database == MyDatabaseId && full.key.relation == relation; });
}

void erase_database(Oid database) {
  erase_where([&](const FullKey& full) { return full.database == database; });
}

}  // namespace dsms::runtime::board
