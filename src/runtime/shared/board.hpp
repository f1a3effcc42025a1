// Small values in shared memory, which a database's worker and its backends post for each other.
#pragma once

#include "pg/postgres.hpp"
#include "runtime/serial.hpp"

namespace dsms::runtime::board {

enum class Topic : uint32_t { kStatus, kGate, kRecentRange, kRecentChunk, kReplayRequest, kReplayResult };

struct Key {
  Topic topic;
  Oid relation = InvalidOid;
  uint64_t part = 0;
};

void put_bytes(const Key& key, std::string_view bytes, bool overwrite);
std::optional<std::string> get_bytes(const Key& key);
// Changes a value in place, if there is one. It cannot fail once this process has used the board.
void modify(const Key& key, const std::function<void(void*)>& change);
void erase(const Key& key);
std::vector<Oid> relations_with(Topic topic);
void erase_relation(Oid relation);
void erase_database(Oid database);

template <typename T>
void put(const Key& key, const T& value, bool overwrite = true) {
  put_bytes(key, serialise(value), overwrite);
}

template <typename T>
std::optional<T> get(const Key& key) {
  const std::optional<std::string> bytes = get_bytes(key);
  return bytes ? std::optional(deserialise<T>(*bytes)) : std::nullopt;
}

}  // namespace dsms::runtime::board
