// Calls that may leave instrumented code. While one lasts, the function's cell says which it is, so
// that a sampler can show time in libraries as theirs.
#pragma once

#include <llvm/IR/InstrTypes.h>

#include <string>
#include <vector>

#include "plugin/hooks/own_cell.h"

namespace callcap::plugin {

class ExternalCalls {
 public:
  // Those among `last_calls` get the first numbers.
  ExternalCalls(llvm::Function& function, llvm::ArrayRef<llvm::CallBase*> last_calls);

  [[nodiscard]] unsigned count_of_last() const { return count_of_last_; }

  [[nodiscard]] const std::vector<std::string>& names() const { return symbols_; }

  // Its place in the names, from 1; or 0 if it is no external call.
  [[nodiscard]] unsigned number_of(const llvm::CallBase& call) const;

  // Around those of `calls` that are external.
  void insert_notes(llvm::ArrayRef<llvm::CallBase*> calls, const HookTools& tools) const;

 private:
  void add(const llvm::CallBase& call);

  std::vector<std::string> symbols_;
  unsigned count_of_last_ = 0;
};

// `number` is 0 for its end.
llvm::Instruction* note_external_call(llvm::IRBuilder<>& builder, llvm::Value* cell,
                                      unsigned number, CursorLoads& cursor);

// Whether it can only lead to an exception or a fatal error. Known once there is an ExternalCalls.
bool is_exceptional(const llvm::CallBase& call);

}  // namespace callcap::plugin
