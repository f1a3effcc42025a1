// Running code as another user, with other settings.
#pragma once

#include "pg/postgres.hpp"

namespace dsms::pg {

// Each as name=value.
using Settings = std::vector<std::string>;

// The session's settings that results can depend on. The search path is the schemas that it stands for now.
Settings current_settings();
bool is_fixed_setting(std::string_view name);

// Runs `body` as `user`, in restricted mode. If it throws, rolling back restores the settings.
void run_as(Oid user, const Settings& settings, const std::function<void()>& body);

// For the extension's own tables, which nobody else may touch.
void run_as_system(const std::function<void()>& body);

// InvalidOid if the relation is gone.
Oid owner_of(Oid relation);

}  // namespace dsms::pg
