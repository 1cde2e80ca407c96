// Turns debug locations into the files, scopes and positions of a line table.
#pragma once

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Function.h>

#include <map>
#include <optional>

#include "common/abi/line_table.h"

namespace callcap::plugin {

// For one module, so that no source file is read twice.
using Checksums = llvm::DenseMap<const llvm::DIFile*, std::string>;

class Positions {
 public:
  Positions(const llvm::Function& function, Checksums& checksums, abi::LineTable& table);

  // Nothing if the instruction belongs to no line.
  std::optional<uint32_t> of(const llvm::Instruction& instruction);

 private:
  uint32_t file_of(const llvm::DIFile* file);
  uint32_t scope_of(const llvm::DILocation& location);
  uint32_t position_of(const llvm::DILocation& location);

  Checksums& checksums_;
  abi::LineTable& table_;
  llvm::DenseMap<const llvm::DIFile*, uint32_t> files_by_node_;
  std::map<std::string, uint32_t> files_;
  llvm::DenseMap<std::pair<const llvm::DISubprogram*, const llvm::DILocation*>, uint32_t> scopes_;
  std::map<std::tuple<uint32_t, uint32_t, uint32_t>, uint32_t> positions_;
};

}  // namespace callcap::plugin
