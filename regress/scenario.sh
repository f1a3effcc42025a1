# shellcheck shell=bash
# For scenarios that need several databases or servers. Sourcing it starts a server and connects to it.
set -euo pipefail
cd "$(dirname "$0")/../.."
PATH=$("${PG_CONFIG:-pg_config}" --bindir):$PATH
export PGOPTIONS='-c client_min_messages=error -c statement_timeout=60s'
servers=()

finish() {
  local status=$? server
  for server in "${servers[@]}"; do
    if grep -E 'AddressSanitizer|: runtime error: |terminated by signal' "$server/run/log"; then status=1; fi
    [ $status = 0 ] || tail -n 15 "$server/run/log"
    regress/server remove "$server"
  done
  exit $status
}
trap finish EXIT

# use SERVER
use() {
  # shellcheck source=/dev/null
  source "$1/env"
}

add_server() {
  servers+=("$(regress/server start)")
  use "${servers[-1]}"
  # No scenario cuts the power.
  run 'ALTER SYSTEM SET fsync = off' 'SELECT pg_reload_conf()'
}

# sql [STATEMENT]...: each is a transaction. With none, they come from the standard input.
sql() {
  local commands=() statement
  for statement; do commands+=(-c "$statement"); done
  psql -XAtq -v ON_ERROR_STOP=1 "${commands[@]}"
}

run() { sql "$@" >/dev/null; }

fail() {
  echo "in $PGDATABASE: $1" >&2
  exit 1
}

# expect ROWS QUERY: the rows have spaces between them.
expect() {
  local rows
  rows=$(sql "$2" | paste -sd ' ')
  [ "$rows" = "$1" ] || fail "$2: expected \"$1\", got \"$rows\""
}

# await QUERY: for what dsms.sync() does not cover.
await() {
  local deadline=$((SECONDS + 60))
  until [ "$(sql "$1" 2>&1)" = t ]; do
    [ $SECONDS -lt $deadline ] || fail "never true: $1"
    sleep 0.05
  done
}

# refused MESSAGE STATEMENT
refused() {
  local output
  if output=$(sql "$2" 2>&1) || [[ $output != *"$1"* ]]; then fail "$2: expected \"$1\", got \"$output\""; fi
}

# Makes the objects of regress/workload.sql, and their results for seconds 0 and 1.
load_workload() {
  run <regress/workload.sql
  send 0
  send 1
}

# send SECOND: one row, with key 1 and value 10 ^ SECOND.
send() { run "INSERT INTO readings VALUES (to_timestamp($1), 1, 10 ^ $1)" "CALL settle($1 + 1)"; }

# expect_third_sum SUM: the workload after `send 2`. The sum is 111 if the windows were kept, and otherwise 100.
expect_third_sum() {
  local sum=$1
  expect "1 11 $sum" 'SELECT sum FROM "Sums" ORDER BY instant'
  expect "2 22 $((sum * 2))" 'SELECT twice FROM reports.doubled ORDER BY instant'
  expect "north|$sum" 'SELECT "Site", sum FROM by_site'
  expect '"Sums"|running by_site|running idle|paused reports.doubled|running' \
    'SELECT name, state FROM dsms.queries ORDER BY name COLLATE "C"'
}

add_server
