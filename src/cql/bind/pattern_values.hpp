// Binds the expressions of MEASURES, FOLD and DEFINE to what a partial match remembers.
#pragma once

#include "cql/bind/pattern_memory.hpp"
#include "cql/bind/scope.hpp"
#include "cql/tree/pattern_parts.hpp"

namespace dsms::cql {

class PatternValues {
 public:
  // The pattern's input.
  struct Input {
    const Scope& scope;
    std::function<Field(Node*)> column;  // has it compute an expression of its own rows
    Field time;
    Field start;
    Field end;
  };

  struct Fold {
    engine::Variables variables = 0;
    Node* initial = nullptr;
    Node* next = nullptr;
  };

  // Where an expression stands.
  struct Place {
    enum class Kind : uint8_t { kMeasure, kCondition, kFold };

    Kind kind = Kind::kMeasure;
    engine::Variables own = 0;  // outside a measure, the row at hand is one of these
  };

  PatternValues(engine::PatternSpec& spec, MatchMemory& memory, Builder& builder, Input input);

  // A name for several variables.
  void add_to_subset(const PatternPart& subset);
  // The empty name stands for all.
  engine::Variables variables_named(const std::string& name, int location) const;
  Fold& fold(const std::string& name) { return folds_[name].definition; }

  ExprPtr bind(Node* value, Place place);
  // Binds one that no expression has read, for its errors.
  void check_folds();
  ExprPtr match_number();
  ExprPtr value_in(MatchRow row, const ExprPtr& row_value, Place place);

 private:
  struct BoundFold {
    Fold definition;
    std::optional<size_t> number;
    // While `next` is being bound: what stands for its value so far, and how many folds are then being bound.
    std::optional<Field> earlier;
    size_t order = 0;
  };

  // Says, after each `bind`, whose rows the expressions so far have read.
  struct RowReader {
    ExprPtr bind(Node* value);
    ExprPtr resolve(Node* node);
    void note_variable(const PatternPart& part);

    PatternValues& values;
    std::optional<PatternPart> variable{};
    engine::Variables variables = engine::kAllVariables;
  };

  ExprPtr resolve(Node* node, Place place);
  ExprPtr navigate(Node* node, Place place);
  ExprPtr read_fold(const PatternPart& use, const MatchRow& row, Place place);
  size_t bind_fold(const std::string& name, int location);
  void require_measure(Place place, const PatternPart& part, const char* what) const;
  size_t offset_of(const PatternPart& navigation) const;
  pg::Error refusal(int location, int sqlstate, const std::string& message, const std::string& hint) const;

  // pattern_aggregates.cpp
  ExprPtr aggregate(Aggref* call, Place place, bool is_final);
  ExprPtr native_aggregate(const engine::AggregateCall& call, engine::Variables variables, Place place, bool is_final);
  ExprPtr hosted_aggregate(Aggref* call, bool is_final);

  engine::PatternSpec& spec_;
  MatchMemory& memory_;
  Builder& builder_;
  Input input_;
  std::map<std::string, engine::Variables> sets_;
  std::map<std::string, BoundFold> folds_;
  size_t folds_being_bound_ = 0;
};

}  // namespace dsms::cql
