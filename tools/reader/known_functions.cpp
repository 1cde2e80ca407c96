#include "tools/reader/known_functions.h"

#include <fmt/format.h>

#include "common/recording/format/folding.h"
#include "common/support/bytes.h"
#include "tools/model/code.h"

namespace callcap::reader {
namespace {

std::string string_in(Bytes record, int number) {
  size_t offset = copy_of<format::Function>(record).strings_offset;
  for (; number > 0; --number) offset += text_in(record, offset).size() + 1;
  return text_in(record, offset);
}

}  // namespace

void KnownFunctions::decode(Known& known, Bytes record) {
  const auto function = copy_of<format::Function>(record);
  std::string symbol = string_in(record, 0);
  known.flags = function.flags;
  known.is_valid = !symbol.empty();
  if (!known.is_valid || (function.flags & abi::kHookedCallSite) != 0) return;
  // In format 1 the record ends earlier.
  if (const std::string line_table = string_in(record, 4); !line_table.empty()) {
    known.code = Code::decode(function.id, line_table);
    known.is_valid = known.code != nullptr;
  }
  known.has_signature = !string_in(record, 2).empty();
  known.is_scope = (function.flags & abi::kTimed) != 0 && string_in(record, 1).empty();
  known.is_case =
      known.is_scope && (function.flags & (abi::kCompilerMask | abi::kCase)) == abi::kCase;
  known.is_fold = function.id == format::kFoldId;
  known.continues = !known.is_scope && symbol.ends_with(abi::kContinuationSuffix);
  if (known.continues) symbol.resize(symbol.rfind(abi::kContinuationSuffix));
  symbols_.insert(symbol);
  known.index = table_.intern({.symbol = std::move(symbol),
                               .file = string_in(record, 1),
                               .line = function.line,
                               .defined_once = (function.flags & abi::kDefinedOnce) != 0,
                               .member = (function.flags & abi::kMemberFunction) != 0,
                               .is_case = known.is_case});
}

void KnownFunctions::introduce(Known& known, Bytes record, RawProcess& process) {
  if (known.last_process == 0) decode(known, record);
  known.last_process = process_number_;
  if (known.has_signature) process.signatures[known.index] = string_in(record, 2);
  const uint16_t build = known.flags & (abi::kCompilerMask | abi::kUnoptimized);
  if ((build & abi::kCompilerMask) == 0 || (build == last_build_ && !process.compilers.empty()))
    return;
  last_build_ = build;
  process.compilers.insert(fmt::format("Clang {}{}", build >> abi::kCompilerShift,
                                       (build & abi::kUnoptimized) != 0 ? " -O0" : ""));
}

void KnownFunctions::drop_calls_of_hooked_functions(std::vector<RawSamples>& samples) const {
  for (RawSamples& one : samples) {
    if (symbols_.contains(one.external_call)) one.external_call.clear();
  }
}

}  // namespace callcap::reader
