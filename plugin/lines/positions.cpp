#include "plugin/lines/positions.h"

#include <llvm/IR/CFG.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Support/FileSystem.h>

#include "plugin/base/names.h"

namespace callcap::plugin {
namespace {

// Clang gives one only for DWARF 5.
std::string checksum_of(const llvm::DIFile& file) {
  if (const auto given = file.getChecksum(); given && given->Kind == llvm::DIFile::CSK_MD5)
    return given->Value.str();
  if (!llvm::sys::fs::is_regular_file(path_of(file))) return "";
  const llvm::ErrorOr<llvm::MD5::MD5Result> sum = llvm::sys::fs::md5_contents(path_of(file));
  return sum ? sum->digest().str().str() : "";
}

// Clang gives the jump out of an empty block, as after a label, the place of the statement before
// it.
bool has_borrowed_location(const llvm::Instruction& instruction) {
  const llvm::BasicBlock* block = instruction.getParent();
  return instruction.isTerminator() && instruction.getNumOperands() == 1 &&
         instruction.getNumSuccessors() == 1 &&
         &*block->instructionsWithoutDebug().begin() == &instruction &&
         block->hasNPredecessorsOrMore(2) &&
         llvm::any_of(llvm::predecessors(block), [&](const llvm::BasicBlock* before) {
           return before != block &&
                  before->getTerminator()->getDebugLoc() == instruction.getDebugLoc();
         });
}

}  // namespace

Positions::Positions(const llvm::Function& function, Checksums& checksums, abi::LineTable& table)
    : checksums_(checksums), table_(table) {
  const llvm::DISubprogram* debug_info = function.getSubprogram();
  const uint32_t file = file_of(debug_info != nullptr ? debug_info->getFile() : nullptr);
  const uint32_t line = debug_info != nullptr ? debug_info->getLine() : 0;
  table.scopes.push_back({.symbol = "", .file = file, .line = line});
  table.positions.push_back({.scope = 0, .file = file, .line = line});
  positions_[{0, file, line}] = 0;
}

std::optional<uint32_t> Positions::of(const llvm::Instruction& instruction) {
  const llvm::DILocation* location = instruction.getDebugLoc().get();
  if (location == nullptr || location->getLine() == 0 || has_borrowed_location(instruction))
    return std::nullopt;
  return position_of(*location);
}

uint32_t Positions::file_of(const llvm::DIFile* file) {
  if (const auto known = files_by_node_.find(file); known != files_by_node_.end())
    return known->second;
  const std::string path = file != nullptr ? path_of(*file) : "";
  const auto [entry, is_new] = files_.try_emplace(path, files_.size());
  if (is_new) {
    const auto [sum, is_unread] = checksums_.try_emplace(file);
    if (is_unread && file != nullptr) sum->second = checksum_of(*file);
    table_.files.push_back({path, sum->second});
  }
  return files_by_node_[file] = entry->second;
}

uint32_t Positions::scope_of(const llvm::DILocation& location) {
  const llvm::DILocation* call = location.getInlinedAt();
  if (call == nullptr) return 0;
  const llvm::DISubprogram* function = location.getScope()->getSubprogram();
  if (const auto known = scopes_.find({function, call}); known != scopes_.end())
    return known->second;
  const llvm::StringRef symbol = function->getLinkageName();
  const uint32_t caller = position_of(*call);
  table_.scopes.push_back({.symbol = (symbol.empty() ? function->getName() : symbol).str(),
                           .file = file_of(function->getFile()),
                           .line = function->getLine(),
                           .call = caller,
                           .is_local = function->isLocalToUnit() ? 1U : 0U});
  return scopes_[{function, call}] = table_.scopes.size() - 1;
}

uint32_t Positions::position_of(const llvm::DILocation& location) {
  abi::LineTable::Position position{scope_of(location), file_of(location.getFile()),
                                    location.getLine()};
  // The optimiser leaves line 0 where it has merged calls from several lines.
  if (position.line == 0) {
    position.file = table_.scopes[position.scope].file;
    position.line = table_.scopes[position.scope].line;
  }
  const auto [entry, is_new] = positions_.try_emplace(position.fields(), positions_.size());
  if (is_new) table_.positions.push_back(position);
  return entry->second;
}

}  // namespace callcap::plugin
