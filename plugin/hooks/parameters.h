// --callcap-params: hands a function's arguments and result to the runtime, on the thunks' path
// only.
//
// The signature says how to show them: an item for the result and one for each parameter, joined by
// commas. An item is a letter and then the parameter's name, if known. These letters take a value:
// i signed, u unsigned, b bool, f floating point, p pointer. These take none: v void, a aggregate,
// ? optimised away.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <string>
#include <vector>

namespace callcap::plugin {

class Parameters {
 public:
  explicit Parameters(llvm::Function& function);

  [[nodiscard]] std::string signature() const;
  void pass_arguments(llvm::IRBuilder<>& builder);
  // Does nothing unless `exit` returns a value.
  void pass_result(llvm::IRBuilder<>& builder, llvm::Instruction& exit);

 private:
  struct Item {
    char letter = '?';
    std::string name;
    llvm::Value* value = nullptr;
  };

  void describe_as_passed();
  void describe_as_declared(const llvm::DISubprogram& declaration);
  void pass(llvm::IRBuilder<>& builder, const std::vector<Item>& items, bool are_results);

  llvm::Function& function_;
  Item result_;
  std::vector<Item> arguments_;
  llvm::AllocaInst* buffer_ = nullptr;
};

}  // namespace callcap::plugin
