// Triggers that log the changes to the tables that queries read.
#pragma once

#include "pg/postgres.hpp"
#include "plan/plan.hpp"

struct SnapshotData;
struct TriggerData;

namespace dsms::runtime {

// Waits for the tables' current writers, so that each change is either in a later snapshot or in the log.
void follow_tables(Oid query, const plan::Plan& plan);
// False after a restore or an upgrade, which keep neither the triggers nor the attribute numbers.
bool follows_tables(Oid query, const plan::Plan& plan, SnapshotData* snapshot);
void unfollow_tables(Oid query);

// After DDL, which may have added or removed partitions or turned triggers off.
void refresh_following(bool child_was_dropped);

void log_triggered_change(const TriggerData& trigger);

}  // namespace dsms::runtime
