// Follows the calling thread's stack upwards. It reads nothing that could fault.
#pragma once

#include "runtime/base/guards.h"
#include "runtime/core/stack_room.h"
#include "runtime/core/unwind_tables.h"

namespace callcap::runtime {

class StackReader {
 public:
  bool read(uintptr_t address, uintptr_t& word);

 protected:
  // Gives a register the value that the frame's caller had in it.
  bool restore(const FrameRules::Rule& rule, const arch::Registers& frame, uintptr_t frame_end,
               uintptr_t& value);

 private:
  BlockedSignals blocked_;
  uintptr_t readable_page_ = 0;
};

class StackWalk : public StackReader {
 public:
  enum class End : uint8_t {
    kNotYet,
    kBaseOfStack,
    kUndescribedCode,  // Made at run time, or assembly such as often begins a fiber.
    kUnknown,          // A signal's frame, or too many frames.
  };

  static constexpr uint32_t kWholeStack = UINT32_MAX;

  // It starts in the function that makes it.
  [[gnu::always_inline]] explicit StackWalk(uint32_t most_frames = 512)
      : frames_left_(most_frames) {
    arch::read_registers(caller_);
  }

  // False if there is no further frame, and end() then says why.
  bool next_frame();

  [[nodiscard]] End end() const { return end_; }
  // Of the stack that the thread was born with.
  [[nodiscard]] bool has_reached_own_base() const {
    return end_ == End::kBaseOfStack && is_base_of_own_stack(frame_.stack());
  }
  // If it has ended at a signal's frame, it goes on in the code that was interrupted.
  bool pass_signal_frame();
  [[nodiscard]] const Code& code() const { return code_; }
  [[nodiscard]] const arch::Registers& registers() const { return frame_; }
  // Where the frame's memory ends. It starts at its stack pointer.
  [[nodiscard]] uintptr_t frame_end() const { return caller_.stack(); }
  [[nodiscard]] const char* return_address() const {
    return reinterpret_cast<const char*>(caller_.pc());
  }

 private:
  // Its first eight bytes, or 0 if the frame is not a signal's.
  uint64_t code_of_signal_return();
  End find_frames_code();
  End find_caller();

  arch::Registers frame_;
  arch::Registers caller_;
  Code code_;
  uint32_t frames_left_;
  End end_ = End::kNotYet;
};

// What the unwind tables have said of some return addresses.
struct KnownFrames {
  struct Frame {
    uintptr_t pc;
    uint32_t key;            // Of its function, or 0 if that has no hooks.
    int32_t return_address;  // Its offset from the caller's stack pointer.
    FrameRules::Rule frame;
    FrameRules::Rule frame_pointer;
  };

  static constexpr size_t kCount = 1024;
  Frame frames[kCount];
};

// A walk that only names the functions with hooks, and is many times as quick. It ends at the first
// frame that is out of the ordinary, such as a signal's.
class HookedFrames : StackReader {
 public:
  // It starts in the function that makes it.
  [[gnu::always_inline]] explicit HookedFrames(KnownFrames& known) : known_(known) {
    arch::read_registers(registers_);
  }

  // Its abi::key_of, or 0 at the end.
  uint32_t next();

  // Of the stack that the thread was born with.
  [[nodiscard]] bool has_reached_base() const { return is_base_of_own_stack(registers_.stack()); }

 private:
  const KnownFrames::Frame& find_frame();
  bool leave(const KnownFrames::Frame& frame);

  KnownFrames& known_;
  arch::Registers registers_;
};

// Both count from its stack pointer at a call.
struct SimpleFrame {
  uint32_t size;
  uint32_t place_of_return_address;
};

// The one that this address returns into. Its size is 0 if the function has hooks, or if the stack
// pointer alone does not tell.
SimpleFrame frame_without_hooks(const char* return_address);

// Whether the function has an entry hook.
bool has_hooks(const Code& code);

}  // namespace callcap::runtime
