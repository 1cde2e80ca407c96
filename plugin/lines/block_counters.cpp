#include "plugin/lines/block_counters.h"

#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/BranchProbabilityInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/Regex.h>

#include <numeric>

#include "common/abi/hooks.h"
#include "plugin/base/instructions.h"
#include "plugin/base/llvm_compat.h"
#include "plugin/base/names.h"
#include "plugin/lines/bytes.h"
#include "plugin/lines/string_bytes.h"

namespace callcap::plugin {
namespace {

using abi::LineTable;
using llvm::BasicBlock;
using llvm::Instruction;
using Segment = LineTable::Segment;

// A call that may throw, jump, exit or flip a switch runs a different number of times than the code
// after it.
bool may_not_return(const Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call == nullptr || call->isInlineAsm() || call->isMustTailCall() || handles_bytes(*call))
    return false;
  if (llvm::isa<llvm::IntrinsicInst>(call)) return calls_any(*call, {"llvm.eh.sjlj.setjmp"});
  return !call->willReturn() || !call->doesNotThrow() || call->canReturnTwice();
}

// No counter can be put on a way out of such a block.
bool has_fixed_edges(const BasicBlock* block) {
  return llvm::isa<llvm::IndirectBrInst, llvm::CallBrInst>(block->getTerminator());
}

// Hints to the compiler are no code.
bool marks_its_line(const Instruction& instruction) {
  const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return !llvm::isa<llvm::PHINode>(instruction) &&
         (intrinsic == nullptr || !intrinsic->isAssumeLikeIntrinsic());
}

// Without errno these are operations of the IR, and become calls only later: one for each element.
std::vector<LineTable::Call> calls_of_libm(const Instruction& instruction, uint32_t position) {
  static const llvm::Regex kNames(
      R"(^llvm\.(pow|a?(sin|cos|tan)h?|atan2|sincos|(exp|log)(2|10)?)\.)");
  llvm::SmallVector<llvm::StringRef> parts{"", "fmod"};
  const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  if (instruction.getOpcode() != Instruction::FRem &&
      (intrinsic == nullptr || !instruction.getOperand(0)->getType()->isFPOrFPVectorTy() ||
       !kNames.match(intrinsic->getCalledFunction()->getName(), &parts)))
    return {};
  llvm::Type* type = instruction.getOperand(0)->getType();
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  type = type->getScalarType();
  const char* suffix = type->isFloatTy() ? "f" : type->isDoubleTy() ? "" : "l";
  return std::vector<LineTable::Call>(vector != nullptr ? vector->getNumElements() : 1,
                                      {.position = position, .symbol = parts[1].str() + suffix});
}

std::string flags_of(const llvm::Function& function, const std::string& level) {
  const llvm::StringRef processor = function.getFnAttribute("target-cpu").getValueAsString();
  std::string flags = level + " -march=" + processor.str();
  for (const auto& [attribute, name] : {std::pair(llvm::Attribute::SanitizeAddress, "address"),
                                        std::pair(llvm::Attribute::SanitizeThread, "thread"),
                                        std::pair(llvm::Attribute::SanitizeMemory, "memory")}) {
    if (function.hasFnAttribute(attribute)) flags += std::string(" -fsanitize=") + name;
  }
  const auto calls_ubsan = [](const Instruction& one) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&one);
    return call != nullptr && compat::starts_with(call->getCalledOperand()->getName(), "__ubsan_");
  };
  if (llvm::any_of(llvm::instructions(function), calls_ubsan)) flags += " -fsanitize=undefined";
  const llvm::StringRef features = function.getFnAttribute("target-features").getValueAsString();
  for (const char* widest : {"avx512f", "avx2", "avx", "sse4.2"}) {
    if (features.contains(std::string("+") + widest)) return flags + " -m" + widest;
  }
  return flags;
}

}  // namespace

BlockCounters::BlockCounters(llvm::Function& function, llvm::FunctionAnalysisManager& analyses,
                             Checksums& checksums, const std::string& level) {
  const WorkModel work(function, analyses.getResult<llvm::TargetIRAnalysis>(function),
                       analyses.getResult<llvm::BlockFrequencyAnalysis>(function));
  const bool counts_everything = level == "-O0" && function.getSubprogram() != nullptr;
  if (counts_everything) {
    add_segments(function, work, checksums, /*splits_lines=*/true);
    count_everything();
    add_byte_counters();
  }
  if (!counts_everything || !fits()) {
    add_segments(function, work, checksums, /*splits_lines=*/false);
    choose_counters(function, analyses);
    add_byte_counters();
  }
  table_.flags = flags_of(function, level);
  table_.prices_calls = 1;
}

void BlockCounters::add_segments(llvm::Function& function, const WorkModel& work,
                                 Checksums& checksums, bool splits_lines) {
  table_ = {};
  spans_.clear();
  byte_calls_.clear();
  Positions positions(function, checksums, table_);
  llvm::DenseMap<const BasicBlock*, uint32_t> first_segments;
  for (BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    first_segments[block] = table_.segments.size();
    add_block(*block, positions, work, splits_lines && !block->getTerminatingMustTailCall());
  }
  table_.segments[first_segments.lookup(work.frame_block())].work_without_line += work.of_frame();
  add_edges(first_segments);
}

void BlockCounters::continue_block_at(Instruction& first) {
  table_.segments.back().flags |= Segment::kEndsOpen;
  table_.segments.emplace_back().flags = Segment::kStartsOpen | Segment::kContinuesBlock;
  spans_.push_back({&first});
}

void BlockCounters::add_block(BasicBlock& block, Positions& positions, const WorkModel& work,
                              bool splits_lines) {
  const bool starts_open =
      block.isEHPad() || llvm::any_of(llvm::predecessors(&block), has_fixed_edges);
  Segment* segment = &table_.segments.emplace_back();
  segment->flags = starts_open ? uint32_t{Segment::kStartsOpen} : 0;
  spans_.push_back({&*block.getFirstInsertionPt()});
  if (block.isEntryBlock()) segment->pieces.push_back({0, 0});
  size_t piece = 0;
  for (Instruction& instruction : block) {
    if (instruction.isDebugOrPseudoInst()) continue;
    const auto position = marks_its_line(instruction) ? positions.of(instruction) : std::nullopt;
    if (splits_lines && position && spans_.back().last != nullptr && !segment->pieces.empty() &&
        segment->pieces[piece].position != *position && !llvm::isa<llvm::AllocaInst>(instruction)) {
      continue_block_at(instruction);
      segment = &table_.segments.back();
    }
    std::vector<LineTable::Piece>& pieces = segment->pieces;
    if (position) {
      const auto found = llvm::find_if(llvm::reverse(pieces), [&](const LineTable::Piece& one) {
        return one.position == *position;
      });
      piece = found != pieces.rend() ? &*found - pieces.data() : pieces.size();
      if (piece == pieces.size())
        pieces.push_back({*position, std::exchange(segment->work_without_line, 0)});
    }
    (pieces.empty() ? segment->work_without_line : pieces[piece].work) += work.of(instruction);
    const uint32_t place = pieces.empty() ? 0 : pieces[piece].position;
    if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) add_call(*call, place);
    llvm::append_range(segment->calls, calls_of_libm(instruction, place));
    spans_.back().last = &instruction;
    if (!may_not_return(instruction)) continue;
    segment->flags |= Segment::kEndsOpen;
    if (llvm::isa<llvm::UnreachableInst>(compat::next_after(instruction))) return;
    continue_block_at(*instruction.getNextNode());
    segment = &table_.segments.back();
  }
  if (llvm::succ_empty(&block) || has_fixed_edges(&block) ||
      llvm::isa<llvm::InvokeInst>(block.getTerminator()))
    segment->flags |= Segment::kEndsOpen;
}

void BlockCounters::add_call(llvm::CallBase& call, uint32_t position) {
  if (call.isInlineAsm() || !may_run_other_code(call)) return;
  std::vector<LineTable::Call>& calls = table_.segments.back().calls;
  if (handles_bytes(call) || moves_text_of_string(call)) {
    byte_calls_.push_back({&call, static_cast<uint32_t>(table_.segments.size() - 1),
                           static_cast<uint32_t>(calls.size())});
  }
  const auto* callee =
      llvm::dyn_cast<llvm::Function>(call.getCalledOperand()->stripPointerCastsAndAliases());
  std::string symbol = callee != nullptr ? source_symbol(*callee) : "";
  if (const auto* transfer = llvm::dyn_cast<llvm::MemIntrinsic>(&call))
    symbol = symbol_of(*transfer);
  // Clang makes such a part of a coroutine for each `co_await`.
  if (!is_callcap_api(symbol) && symbol.find(".__await_suspend_wrapper") == std::string::npos)
    calls.push_back({.position = position, .symbol = symbol});
}

void BlockCounters::add_edges(const llvm::DenseMap<const BasicBlock*, uint32_t>& first_segments) {
  for (uint32_t index = 0; index < spans_.size(); ++index) {
    Instruction* last = spans_[index].last;
    if (!last->isTerminator() || has_fixed_edges(last->getParent())) continue;
    const llvm::SmallSetVector<BasicBlock*, 4> successors(llvm::succ_begin(last),
                                                          llvm::succ_end(last));
    for (const BasicBlock* next : successors) {
      if (!next->isEHPad()) table_.edges.push_back({index, first_segments.lookup(next)});
    }
  }
}

bool BlockCounters::is_only_way_in(const LineTable::Edge& edge) const {
  return spans_[edge.to].first->getParent()->getUniquePredecessor() != nullptr;
}

bool BlockCounters::needs_own_block(const LineTable::Edge& edge) const {
  return spans_[edge.from].last->getParent()->getUniqueSuccessor() == nullptr &&
         !is_only_way_in(edge);
}

// A count that is worked out from others is wrong if the function stops between them. The first
// segment runs as often as the function is called.
void BlockCounters::count_everything() {
  for (Segment& segment : llvm::drop_begin(table_.segments)) segment.counter = ++table_.counters;
  for (LineTable::Edge& edge : table_.edges)
    edge.counter = is_only_way_in(edge) ? table_.segments[edge.to].counter : ++table_.counters;
}

void BlockCounters::add_byte_counters() {
  for (const ByteCall& one : byte_calls_)
    table_.segments[one.segment].calls[one.index].bytes_counter = ++table_.counters;
}

// The arcs that are likely to run most often go into the spanning tree, and so need no counter.
void BlockCounters::choose_counters(llvm::Function& function,
                                    llvm::FunctionAnalysisManager& analyses) {
  const auto& frequencies = analyses.getResult<llvm::BlockFrequencyAnalysis>(function);
  const auto& branches = analyses.getResult<llvm::BranchProbabilityAnalysis>(function);
  std::vector<double> weights;
  weights.reserve(spans_.size() + table_.edges.size());
  for (const Span& span : spans_)
    weights.push_back(
        static_cast<double>(frequencies.getBlockFreq(span.last->getParent()).getFrequency()));
  for (const LineTable::Edge& edge : table_.edges) {
    const llvm::BranchProbability chance = branches.getEdgeProbability(
        spans_[edge.from].last->getParent(), spans_[edge.to].first->getParent());
    // A block of its own costs a jump too.
    weights.push_back(weights[edge.from] * chance.getNumerator() /
                      llvm::BranchProbability::getDenominator() * (needs_own_block(edge) ? 2 : 1));
  }
  std::vector<uint32_t> order(weights.size());
  std::iota(order.begin(), order.end(), 0);
  llvm::stable_sort(order, [&](uint32_t a, uint32_t b) { return weights[a] > weights[b]; });

  const std::vector<LineTable::Arc> arcs = table_.arcs();
  llvm::IntEqClasses joined(table_.vertex_count());
  for (const uint32_t index : order) {
    if (joined.findLeader(arcs[index].from) != joined.findLeader(arcs[index].to)) {
      joined.join(arcs[index].from, arcs[index].to);
    } else {
      (index < spans_.size() ? table_.segments[index].counter
                             : table_.edges[index - spans_.size()].counter) = ++table_.counters;
    }
  }
}

bool BlockCounters::fits() const { return table_.counters <= abi::kMostBlockCounters; }

std::string BlockCounters::encoded_table() {
  abi::TableWriter writer;
  writer.write(table_);
  return writer.text;
}

Instruction* BlockCounters::point_on(const LineTable::Edge& edge) {
  Instruction* branch = spans_[edge.from].last;
  Instruction* target = spans_[edge.to].first;
  if (is_only_way_in(edge)) return target;
  if (branch->getParent()->getUniqueSuccessor() != nullptr) return branch;
  return llvm::SplitBlockPredecessors(target->getParent(), {branch->getParent()}, ".callcap")
      ->getTerminator();
}

std::vector<Instruction*> BlockCounters::insert(
    const Target& target, const std::function<llvm::Value*(llvm::IRBuilder<>&)>& node) {
  std::vector<Instruction*> added;
  const auto count = [&](uint32_t counter, llvm::IRBuilder<>& builder, llvm::Value* amount) {
    added.push_back(target.add_to_counter(builder, node(builder),
                                          -static_cast<int>(sizeof(uint64_t) * counter), amount));
  };
  for (size_t index = 0; index < spans_.size(); ++index) {
    if (table_.segments[index].counter == 0) continue;
    llvm::IRBuilder<> builder(spans_[index].first);
    count(table_.segments[index].counter, builder, nullptr);
  }
  for (const LineTable::Edge& edge : table_.edges) {
    if (edge.counter == 0 || edge.counter == table_.segments[edge.to].counter) continue;
    llvm::IRBuilder<> builder(point_on(edge));
    count(edge.counter, builder, nullptr);
  }
  for (const ByteCall& one : byte_calls_) {
    // A call that throws has handled nothing, however much it was asked for.
    llvm::IRBuilder<> builder(point_after(*one.call));
    count(table_.segments[one.segment].calls[one.index].bytes_counter, builder,
          handles_bytes(*one.call) ? bytes_handled(*one.call, builder)
                                   : bytes_of_text_moved(*one.call, builder));
  }
  return added;
}

}  // namespace callcap::plugin
