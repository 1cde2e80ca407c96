#include "runtime/core/branches.h"

#include "runtime/core/callee_table.h"
#include "runtime/core/fast_path.h"
#include "runtime/core/mapping.h"
#include "runtime/core/recursion.h"

namespace callcap::runtime {
namespace {

// A branch is heavy with these samples, plus this share of all that were taken under folds.
constexpr uint32_t kFewestSamples = 4;
constexpr uint32_t kSamplesPerShare = 64;
constexpr uint32_t kMostNewSteps = 32;
constexpr unsigned kMostMissingFrames = 5;

// A function that has ended in a jump has left no frame. Returns the first step towards `callee`.
Node* find_step(const Node& caller, const Function& callee, unsigned missing_frames) {
  Node* step = find_callee(caller, callee.id);
  if (step != nullptr || missing_frames == 0) return step;
  for_each_callee(caller, [&](Node& one) {
    if (step == nullptr && one.is(Node::kMustJump) &&
        find_step(target_of(one), callee, missing_frames - 1) != nullptr)
      step = &one;
  });
  return step;
}

class Branch {
 public:
  Branch(Thread& thread, BranchCounts& counts, Node& fold, bool is_sample)
      : thread_(thread),
        counts_(counts),
        fold_(fold),
        end_(fold.parent.get()),
        taken_(end_),
        is_sample_(is_sample) {}

  // False once there is no point in going on.
  bool add_frame(Function& function) {
    for (unsigned left = kMostMissingFrames;; --left) {
      Node* step = find_taken_step(function, left);
      taken_ = step != nullptr ? &target_of(*step) : find_callee(fold_, function.id);
      if (step == nullptr || is_call_of(*step, function.id)) break;
      add_call(*step->function.get());
    }
    add_call(function);
    if (new_steps_ >= kMostNewSteps) end_ = nullptr;
    return new_steps_ < kMostNewSteps;
  }

  [[nodiscard]] Node* end() const { return end_; }

  void await_a_call() const {
    if (awaited_ == nullptr || !is_sample_) return;
    counts_.place_for(*awaited_) = awaited_;
    disarm(*awaited_, kCallsToProveHot - 1);
  }

 private:
  // The open call may be older than its own path, and is then on the shared node.
  [[nodiscard]] Node* find_taken_step(const Function& callee, unsigned missing_frames) const {
    if (taken_ == nullptr) return nullptr;
    if (Node* step = find_step(*taken_, callee, missing_frames)) return step;
    const Node* shared = find_callee(fold_, taken_->function.get()->id);
    return shared != nullptr ? find_step(*shared, callee, missing_frames) : nullptr;
  }

  // A node that was never entered has a call that is older than itself. Of several, any may be the
  // one that lasts.
  void consider_waiting_for(const Function& callee) {
    if (end_ == nullptr || end_->heat != 0) return;
    const Node* shared = find_callee(fold_, end_->function.get()->id);
    Node* call = shared != nullptr ? find_callee(*shared, callee.id) : nullptr;
    if (call != nullptr && is_drawn(++candidates_)) awaited_ = call;
  }

  void add_call(Function& function) {
    consider_waiting_for(function);
    Node* known = end_ != nullptr ? find_callee(*end_, function.id) : nullptr;
    if (known != nullptr && !is_shared_link(*known)) {
      end_ = &target_of(*known);
    } else if (Node* same = end_ != nullptr ? find_same_call(*end_, function) : nullptr) {
      end_ = same;
    } else {
      // Steps further down are counted too, so that a long branch comes apart all at once.
      if (new_steps_++ == 0) hash_ = reinterpret_cast<uintptr_t>(end_);
      hash_ = scramble(hash_ + function.id);
      const bool is_heavy =
          is_sample_ && count_sample() >= kFewestSamples + counts_.samples / kSamplesPerShare;
      end_ = is_heavy && end_ != nullptr ? add_own_path(thread_, *end_, function) : nullptr;
    }
  }

  [[nodiscard]] bool is_drawn(uint32_t among) const {
    return static_cast<uint32_t>(scramble(uint64_t{counts_.samples} << 32U | among)) % among == 0;
  }

  // Where two paths meet in one entry, the one that is seen more often wears the other down.
  uint32_t count_sample() {
    BranchCounts::Entry& entry = counts_.entries[hash_ % BranchCounts::kEntries];
    if (entry.count == 0) entry.hash = static_cast<uint32_t>(hash_ >> 32U);
    if (entry.hash == hash_ >> 32U) return ++entry.count;
    --entry.count;
    return 0;
  }

  Thread& thread_;
  BranchCounts& counts_;
  Node& fold_;
  Node* end_;    // Null past the last step that has a node.
  Node* taken_;  // Where the calls have gone instead, as far as that can be told.
  bool is_sample_;
  Node* awaited_ = nullptr;
  uint32_t candidates_ = 0;
  uint64_t hash_ = 0;
  uint32_t new_steps_ = 0;
};

}  // namespace

Node* follow_branch(Thread& thread, BranchCounts& counts, const StackKeys& stack, Node& fold,
                    bool is_sample) {
  counts.samples += is_sample ? 1 : 0;
  const uint32_t innermost = stack.count - smaller(stack.count, StackKeys::kCapacity);
  uint32_t left = stack.count;
  const auto next_key = [&] { return stack.keys[--left % StackKeys::kCapacity]; };
  do {
    if (left == innermost) return nullptr;
  } while (next_key() != abi::key_of(fold.parent.get()->function.get()->id));
  Branch branch(thread, counts, fold, is_sample);
  while (left > innermost) {
    Function* function = find_function_by_key(next_key());
    if (function != nullptr && !branch.add_frame(*function)) break;
  }
  branch.await_a_call();
  return innermost == 0 ? branch.end() : nullptr;
}

}  // namespace callcap::runtime
