#include "runtime/core/stack_walk.h"

#include <csignal>

#include "common/base/atomics.h"
#include "common/base/hash.h"
#include "common/base/sys.h"

namespace callcap::runtime {
namespace {

using Kind = FrameRules::Kind;

constexpr size_t kFrameSizes = 256;

// Showing that a function has no hook takes a look at all of it.
constinit uintptr_t functions_without_hooks[128] = {};
// The low bits are a SimpleFrame, and the others a hash of the return address.
constinit uint64_t frame_sizes[kFrameSizes] = {};

uintptr_t offset_of(const FrameRules::Rule& rule) {
  return static_cast<uintptr_t>(intptr_t{rule.offset});
}

}  // namespace

// Signals are blocked already, so that blocking those named at the address only reads it.
bool StackReader::read(uintptr_t address, uintptr_t& word) {
  const uintptr_t page = address / sys::kSmallestPage;
  if (address % sizeof word != 0 || page == 0) return false;
  if (page != readable_page_ && page != reinterpret_cast<uintptr_t>(this) / sys::kSmallestPage) {
    if (sys::call(SYS_rt_sigprocmask, SIG_BLOCK, page * sys::kSmallestPage, 0, 8) != 0)
      return false;
    readable_page_ = page;
  }
  word = *reinterpret_cast<const uintptr_t*>(address);
  return true;
}

bool StackReader::restore(const FrameRules::Rule& rule, const arch::Registers& frame,
                          uintptr_t frame_end, uintptr_t& value) {
  const uintptr_t address =
      (rule.kind == Kind::kAtFrame ? frame_end : frame.values[rule.base]) + offset_of(rule);
  if (rule.kind == Kind::kInRegister) value = address;
  return (rule.kind != Kind::kAtFrame && rule.kind != Kind::kAtRegister) || read(address, value);
}

bool StackWalk::next_frame() {
  if (end_ != End::kNotYet) return false;
  for (unsigned index = 0; index <= arch::kProgramCounter; ++index)
    frame_.values[index] = caller_.values[index];
  end_ = frames_left_-- == 0 ? End::kUnknown : find_frames_code();
  if (end_ != End::kNotYet) return false;
  end_ = find_caller();
  return true;
}

bool StackWalk::pass_signal_frame() {
  const uint64_t code = end_ == End::kUnknown ? code_of_signal_return() : 0;
  if (code == 0 || !arch::read_interrupted_registers(
                       code, frame_.stack(), caller_,
                       [&](uintptr_t address, uintptr_t& word) { return read(address, word); }))
    return false;
  // Unlike a return address, it is that of the instruction itself.
  ++caller_.values[arch::kProgramCounter];
  end_ = End::kNotYet;
  return true;
}

uint64_t StackWalk::code_of_signal_return() {
  uint64_t code = 0;
  for (uintptr_t index = 0, word = 0; index < sizeof code; ++index) {
    const uintptr_t address = frame_.values[arch::kProgramCounter] + index;
    if (!read(address / sizeof word * sizeof word, word)) return 0;
    code |= uint64_t{static_cast<uint8_t>(word >> address % sizeof word * 8)} << index * 8;
  }
  return arch::returns_from_signal(code) ? code : 0;
}

StackWalk::End StackWalk::find_frames_code() {
  const uint8_t* pc = frame_.pc();
  if (reinterpret_cast<uintptr_t>(pc) < sys::kSmallestPage) return End::kBaseOfStack;
  code_ = find_code(pc - 1);
  // A fiber's first function is often made to return to the start of another.
  const bool is_after_call =
      code_.begin != nullptr && (pc < code_.end || arch::may_follow_call(pc));
  if (is_after_call) return End::kNotYet;
  if (code_of_signal_return() != 0) return End::kUnknown;
  if (find_code(pc).begin == pc) return End::kBaseOfStack;
  return code_.begin != nullptr ? End::kNotYet : End::kUndescribedCode;
}

StackWalk::End StackWalk::find_caller() {
  FrameRules rules;
  if (!find_rules(code_, frame_.pc(), rules)) return End::kUnknown;
  if (rules.saved[arch::kReturnAddress].kind == Kind::kUndefined) return End::kBaseOfStack;
  uintptr_t stack = frame_.values[rules.frame.base] + offset_of(rules.frame);
  // A signal may have come to a function that has no frame, and its return address in a register.
  const bool may_be_empty = rules.saved[arch::kReturnAddress].kind == Kind::kUnchanged;
  if (may_be_empty && arch::code_address_in(frame_.values[arch::kReturnAddress]) ==
                          frame_.values[arch::kProgramCounter])
    return End::kUnknown;
  if ((rules.frame.kind == Kind::kAtRegister && !read(stack, stack)) ||
      stack + (may_be_empty ? 1 : 0) <= frame_.stack())
    return End::kUnknown;
  for (unsigned index = 0; index <= arch::kProgramCounter; ++index) {
    if (!restore(rules.saved[index], frame_, stack, caller_.values[index])) return End::kUnknown;
  }
  caller_.values[arch::kStackPointer] = stack;
  caller_.values[arch::kProgramCounter] =
      arch::code_address_in(caller_.values[arch::kReturnAddress]);
  return End::kNotYet;
}

const KnownFrames::Frame& HookedFrames::find_frame() {
  const uintptr_t pc = registers_.values[arch::kProgramCounter];
  KnownFrames::Frame& frame = known_.frames[scramble(pc) % KnownFrames::kCount];
  if (frame.pc == pc) return frame;
  const Code code = find_code(registers_.pc() - 1);
  FrameRules rules;
  const bool is_ordinary = code.begin != nullptr && find_rules(code, registers_.pc(), rules) &&
                           rules.saved[arch::kReturnAddress].kind == Kind::kAtFrame;
  const uint8_t* hooked_body = is_ordinary ? arch::hooked_body_of(code.begin, code.end) : nullptr;
  const Code hooked = hooked_body != nullptr ? find_code(hooked_body) : code;
  const uint8_t* at = hooked.begin;
  frame.pc = pc;
  frame.key = is_ordinary && has_hooks(hooked) ? arch::next_hook(at, hooked.end) : 0;
  frame.return_address = is_ordinary ? rules.saved[arch::kReturnAddress].offset : 0;
  frame.frame = is_ordinary ? rules.frame : FrameRules::Rule{};
  frame.frame_pointer = is_ordinary ? rules.saved[arch::kFramePointer] : FrameRules::Rule{};
  return frame;
}

bool HookedFrames::leave(const KnownFrames::Frame& frame) {
  uintptr_t stack = registers_.values[frame.frame.base] + offset_of(frame.frame);
  if (frame.frame.kind == Kind::kUnchanged ||
      (frame.frame.base != arch::kStackPointer && frame.frame.base != arch::kFramePointer) ||
      (frame.frame.kind == Kind::kAtRegister && !read(stack, stack)) || stack <= registers_.stack())
    return false;
  if (!restore(frame.frame_pointer, registers_, stack, registers_.values[arch::kFramePointer]))
    return false;
  registers_.values[arch::kStackPointer] = stack;
  uintptr_t& pc = registers_.values[arch::kProgramCounter];
  if (!read(stack + static_cast<uintptr_t>(intptr_t{frame.return_address}), pc)) return false;
  pc = arch::code_address_in(pc);
  return true;
}

uint32_t HookedFrames::next() {
  while (registers_.values[arch::kProgramCounter] >= sys::kSmallestPage) {
    const KnownFrames::Frame& frame = find_frame();
    if (!leave(frame)) registers_.values[arch::kProgramCounter] = 0;
    if (frame.key != 0) return frame.key;
  }
  return 0;
}

SimpleFrame frame_without_hooks(const char* return_address) {
  constexpr uint32_t kSizes = 4096;
  constexpr uint64_t kFrames = uint64_t{kSizes} * kSizes;
  const uint64_t hash = scramble(reinterpret_cast<uintptr_t>(return_address));
  uint64_t& known = frame_sizes[hash % kFrameSizes];
  if (const uint64_t earlier = load(known); earlier / kFrames == hash / kFrames)
    return {static_cast<uint32_t>(earlier % kSizes),
            static_cast<uint32_t>(earlier / kSizes % kSizes)};
  const auto* pc = reinterpret_cast<const uint8_t*>(return_address);
  const Code code = find_code(pc - 1);
  FrameRules rules;
  const bool has_size =
      code.begin != nullptr && pc < code.end && !has_hooks(code) &&
      arch::hooked_body_of(code.begin, code.end) == nullptr && find_rules(code, pc, rules) &&
      rules.frame.kind == Kind::kInRegister && rules.frame.base == arch::kStackPointer &&
      offset_of(rules.frame) < kSizes && rules.saved[arch::kReturnAddress].kind == Kind::kAtFrame;
  const uint32_t size = has_size ? rules.frame.offset : 0;
  const uint32_t place = has_size ? (size + rules.saved[arch::kReturnAddress].offset) % kSizes : 0;
  store(known, hash / kFrames * kFrames + uint64_t{place} * kSizes + size);
  return {size, place};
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
