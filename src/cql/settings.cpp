#include "cql/settings.hpp"

#include "pg/guard.hpp"

extern "C" {
#include <utils/guc.h>
}

namespace dsms::cql {

namespace {

bool force_general_operator = false;

}  // namespace

void define_settings() {
  pg::call([] {
    DefineCustomBoolVariable("dsms.force_general_operator",
                             "Makes queries that are registered run in PostgreSQL's executor wherever they can.",
                             nullptr, &force_general_operator, false, PGC_USERSET, GUC_NOT_IN_SAMPLE, nullptr, nullptr,
                             nullptr);
  });
}

bool general_operator_is_forced() { return force_general_operator; }

}  // namespace dsms::cql
