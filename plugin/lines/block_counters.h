// Counts how often each part of a function runs, with as few counters as that takes.
#pragma once

#include <llvm/IR/PassManager.h>

#include <functional>

#include "common/abi/line_table.h"
#include "plugin/lines/positions.h"
#include "plugin/lines/work.h"
#include "plugin/target/target.h"

namespace callcap::plugin {

class BlockCounters {
 public:
  // Plans the counters, and changes nothing yet. `level` is the compiler's, such as "-O2".
  BlockCounters(llvm::Function& function, llvm::FunctionAnalysisManager& analyses,
                Checksums& checksums, const std::string& level);

  [[nodiscard]] bool fits() const;
  [[nodiscard]] std::string encoded_table();

  // `node` gives the address that the counters lie before. Returns the assembly that it has added.
  std::vector<llvm::Instruction*> insert(
      const Target& target, const std::function<llvm::Value*(llvm::IRBuilder<>&)>& node);

 private:
  struct Span {
    llvm::Instruction* first = nullptr;
    llvm::Instruction* last = nullptr;
  };

  void add_segments(llvm::Function& function, const WorkModel& work, Checksums& checksums,
                    bool splits_lines);
  void add_block(llvm::BasicBlock& block, Positions& positions, const WorkModel& work,
                 bool splits_lines);
  void continue_block_at(llvm::Instruction& first);
  void add_call(llvm::CallBase& call, uint32_t position);
  void add_edges(const llvm::DenseMap<const llvm::BasicBlock*, uint32_t>& first_segments);
  void count_everything();
  void add_byte_counters();
  void choose_counters(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);
  [[nodiscard]] bool is_only_way_in(const abi::LineTable::Edge& edge) const;
  [[nodiscard]] bool needs_own_block(const abi::LineTable::Edge& edge) const;
  llvm::Instruction* point_on(const abi::LineTable::Edge& edge);

  abi::LineTable table_;
  std::vector<Span> spans_;  // By segment.
  struct ByteCall {
    llvm::CallBase* call;
    uint32_t segment;
    uint32_t index;
  };
  std::vector<ByteCall> byte_calls_;
};

}  // namespace callcap::plugin
