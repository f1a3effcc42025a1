// What the worker needs to know of a plan, besides how to run it.
#pragma once

#include "plan/plan.hpp"
#include "runtime/chunk.hpp"

namespace dsms::runtime {

// The columns that the plan reads of an input, with the types that they have now.
std::vector<Chunk::Attribute> attributes_of(const plan::Input& input);

// Equal for plans whose states fit each other. Names are left out, since a rename changes no state.
std::string fingerprint(Oid definition, const plan::Plan& plan);
// That, with all expressions and names.
std::string plan_text(Oid definition, const plan::Plan& plan);

}  // namespace dsms::runtime
