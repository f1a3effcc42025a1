// The general operator's other half: PostgreSQL's executor, running a query over rows that the engine hands it.
#pragma once

#include "engine/expression/procedure.hpp"
#include "pg/postgres.hpp"

extern "C" {
#include <nodes/parsenodes.h>
}

namespace dsms::pg {

// The entry by which a query reads its input of that number, from 0.
RangeTblEntry* input_entry(size_t number, const engine::Fields& columns);

struct ProcedureDefinition {
  Query* query = nullptr;  // reads nothing but its inputs and parameters
  std::vector<engine::Fields> inputs;
  // If there are any, each call gets them as one row that comes before the inputs.
  engine::Fields parameters{};
  std::string text;
};

// The query is copied. The result stays valid after the transaction, and runs in any that has an active snapshot.
engine::ProcedurePtr make_procedure(const ProcedureDefinition& definition);

}  // namespace dsms::pg
