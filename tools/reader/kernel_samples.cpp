#include "common/recording/format/samples.h"
#include "tools/reader/index.h"

namespace callcap::reader {
namespace {

class KernelSamplesDecoder {
 public:
  KernelSamplesDecoder(const Index& index, Bytes records, RawProcess& process)
      : index_(index), records_(records), process_(process) {}

  void decode(uint32_t end_phase) {
    for (format::Slot slot = 1; slot <= records_.size() / format::kSampleRecordSize; ++slot) {
      if (const auto line = record_in<format::SourceLine>(slot)) add_line(*line, slot);
      if (const auto shared = record_in<format::SharedCode>(slot)) {
        process_.shared_code.emplace(function_with(shared->key),
                                     function_with(shared->inlined_key));
      }
      if (const auto samples = record_in<format::KernelSamples>(slot);
          samples && samples->phase < end_phase)
        add_samples(*samples, slot);
    }
  }

 private:
  template <class T>
  [[nodiscard]] std::optional<T> record_in(uint64_t slot) const {
    const recording::RecordView view =
        recording::record_at(records_, (slot - 1) * format::kSampleRecordSize);
    return view.kind == T::kKind ? std::optional(copy_of<T>(view.bytes)) : std::nullopt;
  }

  [[nodiscard]] std::string text_at(uint64_t slot) const {
    std::string text;
    for (bool goes_on = true; goes_on; ++slot) {
      const std::string piece =
          text_in(record_in<format::Text>(slot).value_or(format::Text()).piece);
      text += piece;
      goes_on = piece.size() == sizeof format::Text::piece;
    }
    return text;
  }

  FunctionIndex function_with(uint32_t key) {
    if (functions_.empty()) functions_ = index_.functions_by_key(process_);
    return functions_.try_emplace(key, RawNode::kNoFunction).first->second;
  }

  void add_line(const format::SourceLine& record, format::Slot slot) {
    constexpr uint32_t kDeepest = 1000;
    const auto& [caller, depth] = lines_[record.caller];
    if (depth == kDeepest) return;
    lines_[slot] = {SourceLine::make({.file = text_at(record.file),
                                      .md5 = text_at(record.md5),
                                      .number = record.line,
                                      .caller = caller,
                                      .inlined = {.symbol = text_at(record.symbol),
                                                  .file = text_at(record.first_file),
                                                  .line = record.first_line,
                                                  .defined_once = record.is_local != 0}}),
                    depth + 1};
  }

  [[nodiscard]] Function library_function(format::Slot symbol, format::Slot library) const {
    const std::string name = text_at(library);
    return {.symbol = text_at(symbol),
            .file = "",
            .library = name.empty() ? Function::kUnknownLibrary : name};
  }

  void add_samples(const format::KernelSamples& record, format::Slot slot) {
    using enum RawKernelSamples::Kind;
    using enum format::KernelSamples::Flags;
    RawKernelSamples samples{.place = slot,
                             .thread = index_.thread_at(record.thread),
                             .function = function_with(record.key),
                             .node = index_.node_at(record.node),
                             .kind = (record.flags & kInRuntime) != 0     ? kRuntime
                                     : (record.flags & kInEntryHook) != 0 ? kEntryHook
                                                                          : kProgram,
                             .is_in_kernel = (record.flags & kInKernel) != 0,
                             .weight_ns = record.weight_ns,
                             .line = lines_[record.line].first,
                             .call = library_function(record.call, record.call_library),
                             .inner = library_function(record.inner, record.inner_library)};
    if (samples.is_in_kernel) samples.inner.library = Function::kKernel;
    // Its function has lost its path for want of memory, or was entered while nothing was recorded.
    if (record.key != 0 && samples.function == RawNode::kNoFunction) return;
    process_.kernel_samples.push_back(std::move(samples));
  }

  const Index& index_;
  Bytes records_;
  RawProcess& process_;
  std::unordered_map<uint32_t, FunctionIndex> functions_;
  std::map<format::Slot, std::pair<SourceLine::Pointer, uint32_t>> lines_;  // With their depths.
};

}  // namespace

void decode_kernel_samples(const Index& index, Bytes records, uint32_t end_phase,
                           RawProcess& process) {
  KernelSamplesDecoder(index, records, process).decode(end_phase);
}

}  // namespace callcap::reader
