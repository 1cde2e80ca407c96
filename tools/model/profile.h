// What is read from a recording. Nothing from here on knows the files' layout. A function takes the
// part that it needs.
#pragma once

#include "tools/model/collected.h"
#include "tools/model/events.h"
#include "tools/model/execution.h"
#include "tools/model/line_times.h"
#include "tools/model/metric.h"
#include "tools/model/names.h"

namespace callcap {

// A change between two builds that moves work without adding any.
struct Refactoring {
  enum class Kind : uint8_t { kRenamed, kExtracted, kInlined, kMovedCall, kNewCase, kGoneCase };

  Kind kind;
  FunctionIndex function;
  FunctionIndex other;  // Its old name, or its caller.
};

// What the indexes in trees and costs stand for. All processes share it.
struct Vocabulary {
  FunctionTable functions;
  std::vector<FunctionNames> names;       // By function.
  std::vector<Metric> optional_metrics;   // All but time, calls and cpu.
  std::vector<Refactoring> refactorings;  // Only in a comparison.

  [[nodiscard]] bool has(Metric::Id metric) const;
  // Adds it if it is new. A counter is known by its name, and gets its id here.
  Metric::Id add(Metric metric);
};

struct Warning {
  std::string id;  // For scripts and tests, since the text may change. docs/exports.md lists them.
  std::string text;
  bool is_about_times = false;
};

// What a reader should know before trusting the numbers.
struct Remarks {
  std::vector<Warning> warnings;
  std::vector<Warning> notes;
  std::vector<std::string> filters;  // As the user would type them.
};

// All but the trees.
struct Facts : Execution, Vocabulary, Events, Remarks {
  Collected collected;
  LineTimes line_times;
  std::vector<Execution> runs;  // If it joins several runs of one program for a comparison.

  [[nodiscard]] bool has_cpu() const;
  [[nodiscard]] std::vector<Metric> metrics() const;

  // What to rank by unless the user chooses: cpu if it mostly waits, else time, work or calls.
  [[nodiscard]] Metric main_metric() const;
  [[nodiscard]] bool has_cases() const;

  // Both throw Failure, which says how to record it.
  [[nodiscard]] Metric metric_named(std::string_view wanted) const;
  Metric require(Metric::Id metric) const {  // NOLINT(modernize-use-nodiscard)
    return metric_named(Metric(metric).name);
  }
};

// Threads whose trees are summed.
struct ThreadSet {
  std::string label;
  std::vector<uint32_t> threads;  // Indexes.
  uint32_t run = 0;               // Which of Facts::runs it is from.
};

// Trees that can still be rewritten. A Query is made from them, and answers all questions.
struct Profile : Facts {
  struct Group : ThreadSet {
    CallTree tree;
  };
  std::vector<Group> groups;
};

ThreadTotal total_of_thread(const CallTree& tree);

}  // namespace callcap
