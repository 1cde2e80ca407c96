// Puts the path right where control can come back into a function past its callees' exits: by an
// exception, a longjmp, a fork, a switch of stacks or a chain of jumps.
#pragma once

#include "common/abi/hooks.h"
#include "plugin/hooks/callees.h"
#include "plugin/hooks/external_calls.h"

namespace callcap::plugin {

// On a call in a standby build that may lead to a Start.
inline constexpr const char* kMayStartAttribute = "callcap-may-start";

class PathChecks {
 public:
  // Before the function has any hooks. `last_calls` are those that may become jumps.
  PathChecks(llvm::Function& function, const Callees& callees, const ExternalCalls& external_calls,
             llvm::ArrayRef<llvm::CallBase*> last_calls);

  [[nodiscard]] abi::CallFacts facts() const { return facts_; }

  static void insert(llvm::ArrayRef<llvm::LandingPadInst*> pads,
                     llvm::ArrayRef<llvm::CallBase*> calls, const HookTools& tools);

  // A call that began while the process rested gets its cell once it has led to a Start.
  static void follow_starts(llvm::ArrayRef<llvm::CallBase*> calls, const HookTools& tools);

 private:
  abi::CallFacts facts_{};
};

// Then it cannot become a jump.
bool needs_runtime_around(const llvm::CallBase& call);

}  // namespace callcap::plugin
