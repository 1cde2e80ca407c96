#include "tools/model/prices.h"

#include <fnmatch.h>
#include <llvm/ADT/StringExtras.h>

#include <unordered_map>

namespace callcap {
namespace {

constexpr std::pair<const char*, uint32_t> kPrices[] = {
#include "tools/model/prices.inc"
};

// glibc's headers choose among several names for one function.
std::string without_variant(llvm::StringRef name) {
  if (name.contains("7___rustc") && name.contains("alloc"))  // Rust's allocator passes these on.
    return name.contains("no_alloc_shim") ? "abs" : "malloc";
  if (!name.consume_front("__isoc99_") && !name.consume_front("__isoc23_"))
    name.consume_front("__");
  for (const char* ending : {"_chk", "_unlocked", "_2", "_time64", "64"}) name.consume_back(ending);
  return name.str();
}

}  // namespace

uint32_t price_of(const std::string& symbol) {
  thread_local std::unordered_map<std::string, uint32_t> known;
  const auto [entry, is_new] = known.try_emplace(symbol);
  if (!is_new) return entry->second;
  const std::string name = without_variant(symbol);
  for (const auto& [patterns, price] : kPrices) {
    for (const llvm::StringRef pattern : llvm::split(patterns, ' ')) {
      const bool may_match = !llvm::isAlpha(pattern.front()) || pattern.front() == name[0];
      if (may_match && fnmatch(pattern.str().c_str(), name.c_str(), 0) == 0)
        return entry->second = price;
    }
  }
  return 0;
}

}  // namespace callcap
