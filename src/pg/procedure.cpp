#include "pg/procedure.hpp"

#include "pg/lasting_context.hpp"
#include "pg/types.hpp"

extern "C" {
#include <executor/executor.h>
#include <miscadmin.h>
#include <nodes/makefuncs.h>
#include <nodes/nodeFuncs.h>
#include <tcop/tcopprot.h>
#include <utils/queryenvironment.h>
#include <utils/snapmgr.h>
#include <utils/tuplestore.h>
}

namespace dsms::pg {

namespace {

using engine::Portions;

constexpr const char* kSourceText = "part of a continuous query";

char* input_name(size_t number) { return psprintf("input_%zu", number); }

struct Attribute {
  engine::SqlType type;
  Converter converter;
};
using Attributes = std::vector<Attribute>;

Attributes attributes_of(const engine::Fields& fields) {
  Attributes attributes;
  for (const engine::Field& field : fields) attributes.push_back({field.type.sql, Converter(field.type.sql.oid)});
  return attributes;
}

EphemeralNamedRelation declare_input(size_t number, const Attributes& columns) {
  auto* input = static_cast<EphemeralNamedRelation>(palloc0(sizeof(EphemeralNamedRelationData)));
  input->md.name = input_name(number);
  input->md.enrtype = ENR_NAMED_TUPLESTORE;
  input->md.tupdesc = CreateTemplateTupleDesc(static_cast<int>(columns.size()));
  AttrNumber attribute = 0;
  for (const Attribute& column : columns) {
    TupleDescInitEntry(input->md.tupdesc, ++attribute, nullptr, column.type.oid, column.type.modifier, 0);
    TupleDescInitEntryCollation(input->md.tupdesc, attribute, column.type.collation);
  }
  return input;
}

// Replaces the input's rows with those of one call.
void fill(EphemeralNamedRelation input, const Attributes& columns, const Portions& rows, size_t call,
          MemoryContext scratch) {
  if (input->reldata != nullptr) tuplestore_end(static_cast<Tuplestorestate*>(input->reldata));
  Tuplestorestate* store = tuplestore_begin_heap(false, false, work_mem);
  input->reldata = store;
  MemoryContext previous = MemoryContextSwitchTo(scratch);
  for (size_t row = rows.begin(call); row < rows.end(call); ++row) {
    CHECK_FOR_INTERRUPTS();
    auto* values = static_cast<Datum*>(palloc(columns.size() * sizeof(Datum)));
    auto* nulls = static_cast<bool*>(palloc(columns.size() * sizeof(bool)));
    for (size_t i = 0; i < columns.size(); ++i) {
      nulls[i] = rows.rows.column(i).is_null(row);
      values[i] = nulls[i] ? 0 : columns[i].converter.load(rows.rows.column(i), row);
    }
    tuplestore_putvalues(store, input->md.tupdesc, values, nulls);
    MemoryContextReset(scratch);
  }
  MemoryContextSwitchTo(previous);
}

// The results of the calls so far.
struct Results {
  std::vector<std::shared_ptr<engine::Column>> columns;
  size_t size = 0;
  engine::Selection ends;

  void resize(size_t rows) {
    size = rows;
    for (const auto& column : columns) column->resize(rows);
  }
  void end_call() { ends.push_back(static_cast<engine::RowId>(size)); }
  void end_failed_call() {
    resize(ends.empty() ? 0 : ends.back());
    end_call();
  }
};

class QueryProcedure final : public engine::Procedure {
 public:
  explicit QueryProcedure(const ProcedureDefinition& definition)
      : text_(definition.text), parameters_(attributes_of(definition.parameters)) {
    query_ = copy_into(memory_, definition.query);
    for (const engine::Fields& input : definition.inputs) inputs_.push_back(attributes_of(input));
    for (const TargetEntry* column : Elements<TargetEntry>(query_->targetList)) {
      if (!column->resjunk) results_.emplace_back(call(exprType, reinterpret_cast<Node*>(column->expr)));
    }
    call([&] { plan(); });  // so that a query that can never run is refused now
  }

  std::string text() const override { return text_; }

  Portions run(std::span<const Portions> inputs, size_t calls, engine::Failures& failures) const override {
    Results results;
    for (const Converter& result : results_) results.columns.push_back(engine::make_column(result.storage(), 0));
    while (results.ends.size() < calls) {
      try {
        in_subtransaction([&] { call([&] { run_calls(inputs, calls, results); }); });
      } catch (const Error& error) {
        const bool is_about_rows = error.is_about_data() || error.sqlstate() == ERRCODE_CARDINALITY_VIOLATION;
        if (!is_about_rows || results.ends.size() == calls) throw;
        failures.push_back(
            {static_cast<engine::RowId>(results.ends.size()), unpack_sql_state(error.sqlstate()), error.what()});
        results.end_failed_call();
      }
    }
    engine::Batch rows(results.size);
    for (const auto& column : results.columns) rows.add(column);
    return {std::move(rows), std::move(results.ends)};
  }

 private:
  // A plan is never kept, so none can be out of date.
  PlannedStmt* plan() const {
    PlannedStmt* planned = pg_plan_query(static_cast<Query*>(copyObjectImpl(query_)), kSourceText, 0, nullptr);
    planned->jitFlags = 0;
    return planned;
  }

  // Goes on from the first call that has no results. All that it makes belongs to the subtransaction.
  void run_calls(std::span<const Portions> arguments, size_t calls, Results& results) const {
    MemoryContext memory = AllocSetContextCreate(CurTransactionContext, "dsms procedure", ALLOCSET_DEFAULT_SIZES);
    MemoryContext per_call = AllocSetContextCreate(memory, "dsms call", ALLOCSET_DEFAULT_SIZES);
    MemoryContext per_row = AllocSetContextCreate(memory, "dsms row", ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(memory);
    PlannedStmt* planned = plan();
    QueryEnvironment* environment = create_queryEnv();
    List* inputs = NIL;
    for (size_t number = 0; number < inputs_.size(); ++number) {
      inputs = lappend(inputs, declare_input(number, inputs_[number]));
      register_ENR(environment, static_cast<EphemeralNamedRelation>(llast(inputs)));
    }
    while (results.ends.size() < calls) {
      const size_t call = results.ends.size();
      size_t number = 0;
      for (EphemeralNamedRelation input : Elements<EphemeralNamedRelationData>(inputs)) {
        const Portions& rows = arguments[number + (parameters_.empty() ? 0 : 1)];
        if (input->reldata == nullptr || !rows.ends.empty()) fill(input, inputs_[number], rows, call, per_row);
        ++number;
      }
      MemoryContextSwitchTo(per_call);
      execute(CreateQueryDesc(planned, kSourceText, GetActiveSnapshot(), InvalidSnapshot, None_Receiver,
                              parameter_list(arguments.front(), call), environment, 0),
              results, per_row);
      MemoryContextSwitchTo(memory);
      MemoryContextReset(per_call);
      results.end_call();
    }
    for (EphemeralNamedRelation input : Elements<EphemeralNamedRelationData>(inputs)) {
      tuplestore_end(static_cast<Tuplestorestate*>(input->reldata));
    }
    MemoryContextSwitchTo(previous);
    MemoryContextDelete(memory);
  }

  ParamListInfo parameter_list(const Portions& arguments, size_t call) const {
    ParamListInfo list = makeParamList(static_cast<int>(parameters_.size()));
    for (size_t i = 0; i < parameters_.size(); ++i) {
      const engine::Column& column = arguments.rows.column(i);
      const bool is_null = column.is_null(arguments.begin(call));
      const Datum value = is_null ? 0 : parameters_[i].converter.load(column, arguments.begin(call));
      list->params[i] = {value, is_null, PARAM_FLAG_CONST, parameters_[i].type.oid};
    }
    return list;
  }

  // Rows are pulled, not sent to a receiver, so that the engine's exceptions pass through none of PostgreSQL's frames.
  void execute(QueryDesc* query, Results& results, MemoryContext scratch) const {
    standard_ExecutorStart(query, 0);
    MemoryContext previous = MemoryContextSwitchTo(query->estate->es_query_cxt);
    for (TupleTableSlot* row = ExecProcNode(query->planstate); !TupIsNull(row); row = ExecProcNode(query->planstate)) {
      slot_getallattrs(row);
      MemoryContextSwitchTo(scratch);
      results.resize(results.size + 1);
      for (size_t i = 0; i < results_.size(); ++i) {
        results_[i].store(row->tts_values[i], row->tts_isnull[i], *results.columns[i], results.size - 1);
      }
      MemoryContextSwitchTo(query->estate->es_query_cxt);
      MemoryContextReset(scratch);
    }
    MemoryContextSwitchTo(previous);
    standard_ExecutorFinish(query);
    standard_ExecutorEnd(query);
    FreeQueryDesc(query);
  }

  LastingContext memory_ = make_lasting_context();
  Query* query_;
  std::string text_;
  Attributes parameters_;
  std::vector<Attributes> inputs_;
  std::vector<Converter> results_;
};

}  // namespace

RangeTblEntry* input_entry(size_t number, const engine::Fields& columns) {
  if (columns.size() > MaxTupleAttributeNumber) {
    throw Error(ERRCODE_TOO_MANY_COLUMNS,
                fmt::format("the general operator can take at most {} columns", MaxTupleAttributeNumber));
  }
  return call([&] {
    RangeTblEntry* entry = makeNode(RangeTblEntry);
    entry->rtekind = RTE_NAMEDTUPLESTORE;
    entry->enrname = input_name(number);
    // Plans that suit many rows also do for few, but not the other way round.
    entry->enrtuples = 1000;
    entry->eref = makeAlias(entry->enrname, NIL);
    entry->inFromCl = true;
    for (const engine::Field& column : columns) {
      entry->eref->colnames = lappend(entry->eref->colnames, makeString(pstrdup(column.name.c_str())));
      entry->coltypes = lappend_oid(entry->coltypes, column.type.sql.oid);
      entry->coltypmods = lappend_int(entry->coltypmods, column.type.sql.modifier);
      entry->colcollations = lappend_oid(entry->colcollations, column.type.sql.collation);
    }
    return entry;
  });
}

engine::ProcedurePtr make_procedure(const ProcedureDefinition& definition) {
  return std::make_shared<QueryProcedure>(definition);
}

}  // namespace dsms::pg
