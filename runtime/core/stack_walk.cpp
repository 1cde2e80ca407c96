#include "runtime/core/stack_walk.h"

#include <csignal>

#include "base/atomics.h"
#include "base/hash.h"
#include "base/sys.h"

namespace callcap::runtime {
namespace {

using Kind = FrameRules::Kind;

constexpr uint32_t kMostFrames = 512;

// Showing that a function has no hook takes a look at all of it.
constinit uintptr_t functions_without_hooks[128] = {};

}  // namespace

// Signals are blocked already, so that blocking those named at the address only reads it.
bool StackWalk::read(uintptr_t address, uintptr_t& word) {
  const uintptr_t page = address / sys::kPageSize;
  if (address % sizeof word != 0 || page == 0) return false;
  if (page != readable_page_ && page != reinterpret_cast<uintptr_t>(this) / sys::kPageSize) {
    if (sys::call(SYS_rt_sigprocmask, SIG_BLOCK, page * sys::kPageSize, 0, 8) != 0) return false;
    readable_page_ = page;
  }
  word = *reinterpret_cast<const uintptr_t*>(address);
  return true;
}

bool StackWalk::next_frame() {
  if (end_ != End::kNotYet) return false;
  for (unsigned index = 0; index <= arch::kProgramCounter; ++index)
    frame_.values[index] = caller_.values[index];
  end_ = ++frames_ > kMostFrames ? End::kUnknown : find_frames_code();
  if (end_ != End::kNotYet) return false;
  end_ = find_caller();
  return true;
}

bool StackWalk::is_at_signal_return() {
  uint64_t code = 0;
  for (uintptr_t index = 0, word = 0; index < sizeof code; ++index) {
    const uintptr_t address = frame_.values[arch::kProgramCounter] + index;
    if (!read(address / sizeof word * sizeof word, word)) return false;
    code |= uint64_t{static_cast<uint8_t>(word >> address % sizeof word * 8)} << index * 8;
  }
  return arch::returns_from_signal(code);
}

StackWalk::End StackWalk::find_frames_code() {
  const uint8_t* pc = frame_.pc();
  if (reinterpret_cast<uintptr_t>(pc) < sys::kPageSize) return End::kBaseOfStack;
  code_ = find_code(pc - 1);
  // A fiber's first function is often made to return to the start of another.
  const bool is_after_call =
      code_.begin != nullptr && (pc < code_.end || arch::may_follow_call(pc));
  if (is_after_call) return End::kNotYet;
  if (is_at_signal_return()) return End::kUnknown;
  if (find_code(pc).begin == pc) return End::kBaseOfStack;
  return code_.begin != nullptr ? End::kNotYet : End::kUndescribedCode;
}

StackWalk::End StackWalk::find_caller() {
  FrameRules rules;
  if (!find_rules(code_, frame_.pc(), rules)) return End::kUnknown;
  if (rules.saved[arch::kProgramCounter].kind == Kind::kUndefined) return End::kBaseOfStack;
  const auto from_register = [&](const FrameRules::Rule& rule) {
    return frame_.values[rule.base] + static_cast<uintptr_t>(intptr_t{rule.offset});
  };
  uintptr_t stack = from_register(rules.frame);
  if ((rules.frame.kind == Kind::kAtRegister && !read(stack, stack)) || stack <= frame_.stack())
    return End::kUnknown;
  for (unsigned index = 0; index <= arch::kProgramCounter; ++index) {
    const FrameRules::Rule& rule = rules.saved[index];
    const uintptr_t address = rule.kind == Kind::kAtFrame
                                  ? stack + static_cast<uintptr_t>(intptr_t{rule.offset})
                                  : from_register(rule);
    if (rule.kind == Kind::kInRegister) caller_.values[index] = address;
    if ((rule.kind == Kind::kAtFrame || rule.kind == Kind::kAtRegister) &&
        !read(address, caller_.values[index]))
      return End::kUnknown;
  }
  caller_.values[arch::kStackPointer] = stack;
  return End::kNotYet;
}

bool has_hooks(const Code& code) {
  // Another library may come to the same address, but hardly with a function of the same size.
  const auto name = static_cast<uintptr_t>(scramble(reinterpret_cast<uintptr_t>(code.begin)) +
                                           reinterpret_cast<uintptr_t>(code.end));
  uintptr_t& known = functions_without_hooks[name / 16 % 128];
  if (load(known) == name) return false;
  const uint8_t* at = code.begin;
  if (arch::next_hook(at, code.end) != 0) return true;
  store(known, name);
  return false;
}

}  // namespace callcap::runtime
