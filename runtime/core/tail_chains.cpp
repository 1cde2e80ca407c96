#include "runtime/core/tail_chains.h"

#include "runtime/core/callers.h"
#include "runtime/core/fast_path.h"

namespace callcap::runtime {
namespace {

bool is_in_last_external_call(const Cell& cell, const Function& function) {
  return cell.external_call != 0 && cell.external_call <= function.call_facts.tail_external_calls;
}

constexpr unsigned kLinksThatStay = 8;

// Only a function that ends in a call itself can keep a chain going.
bool may_continue_chain(const Function* caller, const Function* callee) {
  return caller != nullptr && callee != nullptr && callee->call_facts.tail_callees != 0 &&
         (caller->call_facts.tail_callees >> callee->name_bit & 1U) != 0;
}

bool ends_run_of(unsigned links, const Node& last) {
  const Node* node = &last;
  for (; links > 0 && may_be_link_of_chain(*node); --links) node = node->parent.get();
  return links == 0;
}

void mark_circle(Node& link) {
  Node* target = &target_of(link);
  Node* end = &link;
  while (end != target && may_be_link_of_chain(*end)) end = end->parent.get();
  // A link to a node that is not above it may close a circle together with other such links.
  for (const Node* above = end; end != target && above != nullptr; above = above->parent.get()) {
    if (above == target) return;
  }
  for (Node* node = &link; node != end; node = node->parent.get()) add_flag(*node, Node::kMustJump);
}

}  // namespace

bool may_be_link_of_chain(const Node& node) {
  const Function* callee = node.function.get();
  return callee != nullptr && may_continue_chain(node.parent.get()->function.get(), callee);
}

void note_if_tail_call(Cell& from, const Function& callee) {
  Function* caller = node_of(from).function.get();
  if (caller == nullptr || callee.call_facts.tail_callees == 0 ||
      !is_in_last_external_call(from, *caller))
    return;
  const uint32_t bit = 1U << callee.name_bit;
  if ((caller->call_facts.tail_callees & bit) == 0)
    __atomic_fetch_or(reinterpret_cast<uint32_t*>(&caller->call_facts), bit, __ATOMIC_RELAXED);
}

void mark_tail_chain(Node& node) {
  if (!may_be_link_of_chain(node)) return;
  if (ends_run_of(kLinksThatStay, node)) add_flag(node, Node::kMustJump);
  // Below a target that ends such a run, all have the flag already.
  if (node.is(Node::kLink) && !ends_run_of(kLinksThatStay, target_of(node))) mark_circle(node);
}

bool may_stay(const void* frame) {
  ThreadState& state = local();
  const auto address = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(frame));
  uint8_t& count = state.staying_count;
  while (count > 0 && static_cast<int32_t>(address - state.staying_frames[count - 1]) >= 0) --count;
  // Frames on another stack would look like ones that have ended.
  const bool wants_durations = timing.has_timed_functions || timing.watchers != 0;
  if (has_fibers || count >= (wants_durations ? ThreadState::kMostStaying : 4)) return false;
  state.staying_frames[count++] = address;
  return true;
}

bool may_have_jumped_to(Cell& current, const abi::Descriptor& callee) {
  const Function* function = node_of(current).function.get();
  if ((current.flags & Node::kMustJump) == 0 || function == nullptr) return false;
  return is_in_last_external_call(current, *function) ||
         (function->call_facts.tail_callees >>
              abi::CallFacts::bit_for(callee.find(abi::Part::kName)) &
          1U) != 0;
}

}  // namespace callcap::runtime
