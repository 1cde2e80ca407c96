#include "plugin/lines/bytes.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/IntrinsicInst.h>

#include <optional>

#include "common/abi/hooks.h"
#include "plugin/base/assembly.h"

namespace callcap::plugin {
namespace {

using abi::Scan;

enum class Extent : uint8_t {
  kGiven,         // By the limit.
  kResult,        // It returns the number.
  kUpToResult,    // It returns where it stopped, or null after it has read all.
  kDownToResult,  // The same, from the end.
  kScanned,
  kProduct,  // Of its two arguments.
};

struct Rule {
  Extent extent;
  Scan scan = Scan::kLength;
  int limit = -1;  // The argument that holds it, if any.
};

// The first argument of each is what it reads or writes.
std::optional<Rule> rule_for(const llvm::CallBase& call) {
  if (const auto* transfer = llvm::dyn_cast<llvm::MemIntrinsic>(&call)) {
    if (llvm::isa<llvm::Constant>(transfer->getLength())) return std::nullopt;
    return Rule{.extent = Extent::kGiven, .limit = 2};
  }
  static const llvm::StringMap<Rule> kRules = {
      {"memcpy", {Extent::kGiven, {}, 2}},
      {"mempcpy", {Extent::kGiven, {}, 2}},
      {"memmove", {Extent::kGiven, {}, 2}},
      {"memset", {Extent::kGiven, {}, 2}},
      {"strncpy", {Extent::kGiven, {}, 2}},
      {"stpncpy", {Extent::kGiven, {}, 2}},
      {"bzero", {Extent::kGiven, {}, 1}},
      {"explicit_bzero", {Extent::kGiven, {}, 1}},
      {"memrchr", {Extent::kDownToResult, {}, 2}},
      {"strlen", {Extent::kResult}},
      {"strnlen", {Extent::kResult}},
      {"strspn", {Extent::kResult}},
      {"strcspn", {Extent::kResult}},
      {"memchr", {Extent::kUpToResult, {}, 2}},
      {"memmem", {Extent::kUpToResult, {}, 1}},
      {"rawmemchr", {Extent::kUpToResult}},
      {"strchr", {Extent::kUpToResult}},
      {"strchrnul", {Extent::kUpToResult}},
      {"strpbrk", {Extent::kUpToResult}},
      {"strstr", {Extent::kUpToResult}},
      {"strcasestr", {Extent::kUpToResult}},
      {"stpcpy", {Extent::kUpToResult}},
      {"strcpy", {Extent::kScanned}},
      {"strcat", {Extent::kScanned}},
      {"strncat", {Extent::kScanned}},
      {"strdup", {Extent::kScanned}},
      {"strndup", {Extent::kScanned, Scan::kLength, 1}},
      {"strrchr", {Extent::kScanned}},
      {"memcmp", {Extent::kScanned, Scan::kEqualBytes, 2}},
      {"bcmp", {Extent::kScanned, Scan::kEqualBytes, 2}},
      {"strcmp", {Extent::kScanned, Scan::kEqualText}},
      {"strcoll", {Extent::kScanned, Scan::kEqualText}},
      {"strncmp", {Extent::kScanned, Scan::kEqualText, 2}},
      {"strcasecmp", {Extent::kScanned, Scan::kEqualTextInAnyCase}},
      {"strncasecmp", {Extent::kScanned, Scan::kEqualTextInAnyCase, 2}}};
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration() || !llvm::isa<llvm::CallInst>(call) ||
      call.isMustTailCall())
    return std::nullopt;
  llvm::StringRef name = callee->getName();
  if (name == "calloc" && call.arg_size() == 2 && call.getArgOperand(0)->getType()->isIntegerTy() &&
      call.getArgOperand(0)->getType() == call.getArgOperand(1)->getType() &&
      call.getType()->isPointerTy())
    return Rule{.extent = Extent::kProduct};
  if (name.consume_back("_chk")) name.consume_front("__");
  const auto found = kRules.find(name);
  if (found == kRules.end()) return std::nullopt;

  // A program may declare a function of its own by such a name.
  const Rule& rule = found->second;
  const auto type_of = [&](unsigned index) {
    return index < call.arg_size() ? call.getArgOperand(index)->getType()
                                   : callee->getFunctionType();
  };
  const bool fits = type_of(0)->isPointerTy() &&
                    (rule.limit < 0 || type_of(rule.limit)->isIntegerTy()) &&
                    (rule.scan == Scan::kLength || type_of(1)->isPointerTy()) &&
                    (rule.extent != Extent::kResult || call.getType()->isIntegerTy()) &&
                    ((rule.extent != Extent::kUpToResult && rule.extent != Extent::kDownToResult) ||
                     call.getType()->isPointerTy());
  // The compiler does a short comparison in place, and its size hardly matters.
  const auto* limit = fits && rule.limit >= 0
                          ? llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(rule.limit))
                          : nullptr;
  constexpr uint64_t kShort = 32;
  if (!fits || (limit != nullptr && limit->getZExtValue() <= kShort)) return std::nullopt;
  return rule;
}

}  // namespace

bool handles_bytes(const llvm::CallBase& call) { return rule_for(call).has_value(); }

llvm::Value* bytes_handled(llvm::CallBase& call, llvm::IRBuilder<>& builder) {
  const Rule rule = rule_for(call).value_or(Rule{});
  llvm::IntegerType* word = word_type(builder);
  llvm::Value* limit = rule.limit >= 0
                           ? builder.CreateZExtOrTrunc(call.getArgOperand(rule.limit), word)
                           : llvm::Constant::getAllOnesValue(word);
  if (rule.extent == Extent::kGiven) return limit;
  if (rule.extent == Extent::kProduct) {
    llvm::Value* size = builder.CreateMul(call.getArgOperand(0), call.getArgOperand(1));
    // A larger block may be fresh pages, which nobody clears until they are touched.
    constexpr uint64_t kMostCleared = 128 << 10;
    return builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin,
                                         builder.CreateZExtOrTrunc(size, word),
                                         llvm::ConstantInt::get(word, kMostCleared));
  }
  if (rule.extent == Extent::kResult) return builder.CreateZExtOrTrunc(&call, word);

  llvm::Value* first = builder.CreatePtrToInt(call.getArgOperand(0), word);
  const auto scan = [&](llvm::Value* most) {
    llvm::Value* second =
        rule.scan != Scan::kLength ? builder.CreatePtrToInt(call.getArgOperand(1), word) : first;
    llvm::CallInst* scanned = builder.CreateCall(
        call.getModule()->getOrInsertFunction(abi::kScannedSymbol, word, word, word, word,
                                              builder.getInt32Ty()),
        {first, second, most, builder.getInt32(static_cast<uint32_t>(rule.scan))});
    scanned->setDoesNotThrow();
    return scanned;
  };
  if (rule.extent == Extent::kScanned) return scan(limit);
  llvm::Value* is_found = builder.CreateIsNotNull(&call);
  llvm::Value* offset = builder.CreateSub(builder.CreatePtrToInt(&call, word), first);
  if (rule.extent == Extent::kDownToResult)
    return builder.CreateSelect(is_found, builder.CreateSub(limit, offset), limit);
  llvm::Value* whole =
      rule.limit >= 0
          ? limit
          : scan(builder.CreateSelect(is_found, llvm::ConstantInt::get(word, 0), limit));
  return builder.CreateSelect(is_found, offset, whole);
}

}  // namespace callcap::plugin
