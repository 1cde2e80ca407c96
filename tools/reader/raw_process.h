// A process file's records with their pointers checked and resolved, but not yet interpreted.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <set>
#include "format/recording.h"
#include "format/samples.h"
#include "model/collected.h"
#include "model/functions.h"
#include "support/mapped_file.h"

namespace callcap::reader {

struct RawNode {
  // In place of a function: the root, or a call-site pair around a function that counts itself.
  static constexpr FunctionIndex kNoFunction = UINT32_MAX;

  uint64_t offset = 0;
  uint32_t thread = 0;
  uint32_t parent = 0;  // A root is its own.
  FunctionIndex function = kNoFunction;
  uint64_t function_id = 0;
  bool untimed = false;
  bool unwanted = false;
  bool kept = false;
  uint64_t calls = 0;
  uint64_t self_ticks = 0;
  uint64_t intervals = 0;
  uint64_t longest_ticks = 0;
  uint64_t samples = 0;
  uint64_t sample_weight = 0;
};

struct RawFold {
  uint32_t from = 0;
  uint32_t to = 0;
};

// Calls that the inline hooks made on their own.
struct RawFastCalls {
  uint32_t caller = 0;
  uint32_t callee = 0;
  uint64_t calls = 0;
};

struct RawThread {
  uint64_t offset = 0;
  format::Thread record{};
  std::optional<uint32_t> current{};  // A node.
  uint64_t queued_ns = 0;
  std::vector<format::TraceEvent> trace{};
  std::vector<format::LogEntry> incident_log{};
  std::vector<format::LogEntry> value_log{};
};

struct RawMark {
  format::Mark record{};
  uint32_t thread = 0;
  std::string comment;
};

struct RawHeapDump {
  std::string label;
  std::vector<std::pair<uint32_t, format::HeapDump::Entry>> entries;  // By node.
};

struct RawProcess {
  format::Process header{};
  std::optional<format::Samples> sampler;
  std::vector<RawThread> threads;  // These two are in the order of their offsets,
  std::vector<RawNode> nodes;      // so a node comes after its parent.
  std::vector<RawFold> folds;
  std::vector<RawFastCalls> fast_calls;
  std::vector<RawMark> marks;
  std::set<uint16_t> compilers;  // The flags of its functions that say how they were compiled.
  std::vector<std::pair<uint32_t, format::NodeValues>> node_values;  // By node.
  std::vector<RawHeapDump> heap_dumps;
  std::map<FunctionIndex, std::string> signatures;
  std::map<uint64_t, uint32_t> measure_indexes;  // By place.
  Collected collected;                           // The parts that need no interpreting.
  std::vector<std::pair<uint32_t, format::NodeSamples>> samples;  // By node.
  std::vector<format::Stall> stalls;
  std::map<FunctionIndex, std::string> function_records;
  std::set<std::string> hooked_symbols;
  bool cut_short = false;
  uint64_t bad_records = 0;

  [[nodiscard]] std::optional<uint32_t> find_node(uint64_t address) const;
  [[nodiscard]] std::optional<uint32_t> node_at(format::Place place) const {
    return find_node(header.base.address() + uint64_t{place} * format::kRecordAlignment);
  }
  PathIndex add_path_to(uint32_t node, CallTree& tree) const;
  [[nodiscard]] std::string external_symbol(uint32_t node, uint32_t number) const;
};

// Nothing if the process had not yet written its header. Throws Failure if that is damaged.
std::optional<RawProcess> parse_process(Bytes file, FunctionTable& functions);

// Only those taken before the phase file of this number was written. Throws Failure.
void add_samples(Bytes file, RawProcess& process, uint32_t phase = UINT32_MAX);

}  // namespace callcap::reader
