#include "cql/meaning/settings.hpp"

#include "pg/guard.hpp"
#include "plan/techniques.hpp"

extern "C" {
#include <utils/guc.h>
}

namespace dsms::cql {

namespace {

bool force_general_operator = false;
bool use_constraints = true;
char* last_constraint = nullptr;

void define_technique(const char* name, const char* description, bool* value) {
  DefineCustomBoolVariable(name, description, nullptr, value, true, PGC_USERSET, 0, nullptr, nullptr, nullptr);
}

}  // namespace

void define_settings() {
  pg::call([] {
    DefineCustomBoolVariable("dsms.force_general_operator",
                             "Makes queries that are registered run in PostgreSQL's executor wherever they can.",
                             nullptr, &force_general_operator, false, PGC_USERSET, GUC_NOT_IN_SAMPLE, nullptr, nullptr,
                             nullptr);
    define_technique("dsms.use_time_bounds", "Lets queries that are registered drop state that the clock has passed.",
                     &plan::techniques.time_bounds);
    define_technique("dsms.use_constraints", "Lets queries that are registered rely on declared constraints.",
                     &use_constraints);
    define_technique("dsms.adapt_order", "Lets queries that are registered reorder filters and joins as they run.",
                     &plan::techniques.adaptive_order);
    DefineCustomStringVariable(
        "dsms.last_constraint", "Keeps a query from relying on constraints that are declared after it.", nullptr,
        &last_constraint, "", PGC_SUSET, GUC_NOT_IN_SAMPLE | GUC_NO_SHOW_ALL, nullptr, nullptr, nullptr);
  });
}

bool may_use_constraint(int64_t id) {
  return use_constraints && (*last_constraint == 0 || id <= std::strtoll(last_constraint, nullptr, 10));
}

bool general_operator_is_forced() { return force_general_operator; }

}  // namespace dsms::cql
