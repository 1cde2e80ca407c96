#include "tools/views/views.h"

#include "common/support/failure.h"

namespace callcap::views {
namespace {

using enum Needs::Paths;

std::string lacks_option(const Query& query, ProfFlags flags, const char* option) {
  if (std::ranges::none_of(query.processes,
                           [&](const Process& one) { return (one.prof & flags) == flags; }))
    return fmt::format("this view needs data that was not collected; record with --prof {}",
                       option);
  if ((flags & (kProfAlloc | kProfGc)) != 0 && !query.has(Metric::kBytes))
    return "this program's allocations could not be seen; `callcap report` says why";
  return "";
}

std::string lacks_sampler(const Query& query) {
  return query.has(Metric::kWait)
             ? ""
             : std::string("stalls are found by the sampler; ") + how_to_record(Metric::kWait);
}

const View kViews[] = {
    {"overview", print_overview, {.joins_openmp = true}},
    {"tree", print_tree, {.grouping = Grouping::kByFirstFunction, .paths = kUnpruned}},
    {"flat", print_flat},
    {"callers", print_callers, {.paths = kUnpruned, .callers = true}},
    {"source", print_source, {.all_paths_with = Metric::kWork, .lines = true}},
    {"latency", print_latency, {}, lacks_percentiles},
    {"threads", print_threads, {.thread_totals = true}},
    {"ranks", print_ranks, {.spread = true}},
    {"marks",
     print_marks,
     {.phases = true},
     nullptr,
     [](const Query& query) { return !query.marks.empty(); }},
    {"stalls",
     print_stalls,
     {},
     lacks_sampler,
     [](const Query& query) { return !query.stalls.empty(); }},
    {"measures",
     print_measures,
     {},
     nullptr,
     [](const Query& query) { return !query.collected.measures.empty(); }},
    {"tests",
     print_cases,
     {},
     [](const Query& query) {
       return std::string(query.has_cases() ? ""
                                            : "this view needs a row for each test; include "
                                              "<callcap/gtest.h> or <callcap/benchmark.h>");
     },
     [](const Query& query) { return query.has_cases(); }},
    {"trace",
     print_trace,
     {.trace = true},
     [](const Query& query) { return lacks_option(query, kCallTrace, "calltrace"); }},
    {"types",
     print_types,
     {},
     [](const Query& query) { return lacks_option(query, kAllocPerClass, "perclassalloc"); },
     [](const Query&) { return true; }},
    {"allocator",
     print_allocator,
     {},
     [](const Query& query) { return lacks_option(query, kGcSummary, "gc"); },
     [](const Query&) { return true; }},
    {"heap",
     print_heap,
     {.all_paths_with = Metric::kLive},
     [](const Query& query) { return lacks_option(query, kDumpHeap, "heapdump"); },
     [](const Query& query) { return query.has(Metric::kLive); }}};

}  // namespace

std::span<const View> all_views() { return kViews; }

}  // namespace callcap::views
