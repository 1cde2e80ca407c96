#include "tools/sampler/kernel_records.h"

namespace callcap::sampler {
namespace {

// Past the first, samples no longer say their path. Past the second, nor their line and what they
// found inside a call. What is left grows only with the program.
constexpr size_t kMostRecordsWithPaths = 65536;
constexpr size_t kMostRecordsWithDetails = 131072;

}  // namespace

template <class T>
format::Slot KernelRecords::find_or_add(const T& record) {
  static_assert(std::has_unique_object_representations_v<T>);
  std::string bytes(reinterpret_cast<const char*>(&record), sizeof record);
  bytes.front() = static_cast<char>(T::kKind);
  const auto [entry, is_new] = records_.try_emplace(std::move(bytes));
  if (is_new) {
    entry->second = static_cast<format::Slot>(file_.add<T>() + 1);
    file_.put(entry->second - 1, record);
  }
  return entry->second;
}

format::Slot KernelRecords::text(std::string_view text) {
  if (text.empty()) return 0;
  if (const auto known = texts_.find(text); known != texts_.end()) return known->second;
  const auto slot = static_cast<format::Slot>(file_.size() + 1);
  for (size_t at = 0; at <= text.size(); at += sizeof format::Text::piece) {
    auto& record = file_.change<format::Text>(file_.add<format::Text>());
    text.copy(record.piece, sizeof record.piece, at);
  }
  return texts_[std::string(text)] = slot;
}

format::Slot KernelRecords::line(const std::vector<binaries::SourceFrame>& frames) {
  format::Slot slot = 0;
  for (const binaries::SourceFrame& frame : frames) {
    format::SourceLine record{};
    record.caller = slot;
    record.file = text(frame.file->path);
    record.md5 = text(frame.file->md5);
    record.line = frame.line;
    record.symbol = text(frame.symbol);
    record.first_file = frame.first_file != nullptr ? text(frame.first_file->path) : 0;
    record.first_line = frame.first_line;
    record.is_local = frame.is_local ? 1 : 0;
    slot = find_or_add(record);
  }
  return slot;
}

void KernelRecords::note_shared_code(const binaries::Routine& function) {
  for (const auto& hook : std::span(function.hooks).subspan(1)) {
    format::SharedCode record{};
    record.key = function.hooks.front().key;
    record.inlined_key = hook.key;
    find_or_add(record);
  }
}

void KernelRecords::add(const Destination& destination, const binaries::Place& place,
                        uint64_t weight_ns, std::optional<std::string_view> kernel_function) {
  using Kind = binaries::Place::Kind;
  using Record = format::KernelSamples;
  const bool has_function = place.function != nullptr;
  if (has_function) note_shared_code(*place.function);
  Record record{};
  record.thread = destination.thread;
  record.phase = static_cast<uint8_t>(destination.phase);
  // A stack that is too deep to follow belongs to a long call, which the cursor still shows.
  record.key = has_function ? place.function->hooks.front().key : destination.key;
  record.flags = (place.kind == Kind::kEntryHook ? Record::kInEntryHook : 0) |
                 (place.kind == Kind::kRuntime ? Record::kInRuntime : 0) |
                 (kernel_function ? Record::kInKernel : 0);
  if (place.kind == Kind::kProgram) {
    const binaries::LibraryFunction call = !has_function && destination.call != 0
                                               ? name_call_(destination.node, destination.call)
                                               : place.call;
    record.call = text(call.symbol);
    record.call_library = text(call.library);
    if (records_.size() < kMostRecordsWithPaths && record.key == destination.key)
      record.node = destination.node;
    if (records_.size() < kMostRecordsWithDetails) {
      if (place.lines != nullptr) record.line = line(*place.lines);
      if (kernel_function) {
        record.inner = text(*kernel_function);
      } else if (has_function || place.inner.symbol != call.symbol) {
        record.inner = text(place.inner.symbol);
        record.inner_library = text(place.inner.library);
      }
    }
  }
  file_.change<Record>(find_or_add(record) - 1).weight_ns += weight_ns;
}

}  // namespace callcap::sampler
