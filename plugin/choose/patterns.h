// The patterns of one compile option, and which of them have matched in this source file.
#pragma once

#include <llvm/IR/Module.h>

#include <string>
#include <vector>

#include "common/abi/notes.h"

namespace callcap::plugin {

class Patterns {
 public:
  Patterns(abi::PatternUse use, std::vector<std::string> globs)
      : use_(use), globs_(std::move(globs)), matched_(globs_.size()) {}

  bool match(const llvm::Function& function);

  // Leaves a note of each in the module, so that a report can warn of one that matched nowhere.
  void emit_notes(llvm::Module& module) const;

 private:
  abi::PatternUse use_;
  std::vector<std::string> globs_;
  std::vector<bool> matched_;
};

}  // namespace callcap::plugin
