// Calls that may leave instrumented code. While one lasts, the function's cell says which it is, so
// that a sampler can show time in libraries as theirs.
#pragma once

#include <llvm/IR/InstrTypes.h>

#include <string>
#include <vector>

namespace callcap::plugin {

class ExternalCalls {
 public:
  explicit ExternalCalls(llvm::Function& function);

  [[nodiscard]] const std::vector<std::string>& names() const { return symbols_; }

  // Its place in the names, from 1; or 0 if it is no external call.
  [[nodiscard]] unsigned number_of(const llvm::CallBase& call) const;

 private:
  std::vector<std::string> symbols_;
};

}  // namespace callcap::plugin
