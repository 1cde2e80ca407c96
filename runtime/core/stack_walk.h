// Follows the calling thread's stack upwards. It reads nothing that could fault.
#pragma once

#include "runtime/base/guards.h"
#include "runtime/core/unwind_tables.h"

namespace callcap::runtime {

class StackWalk {
 public:
  enum class End : uint8_t {
    kNotYet,
    kBaseOfStack,
    kUndescribedCode,  // Made at run time, or assembly such as often begins a fiber.
    kUnknown,          // A signal's frame, or too many frames.
  };

  // It starts in the function that makes it.
  [[gnu::always_inline]] StackWalk() { arch::read_registers(caller_); }

  // False if there is no further frame, and end() then says why.
  bool next_frame();

  [[nodiscard]] End end() const { return end_; }
  [[nodiscard]] const Code& code() const { return code_; }
  [[nodiscard]] const arch::Registers& registers() const { return frame_; }
  // Where the frame's memory ends. It starts at its stack pointer.
  [[nodiscard]] uintptr_t frame_end() const { return caller_.stack(); }

  bool read(uintptr_t address, uintptr_t& word);

 private:
  bool is_at_signal_return();
  End find_frames_code();
  End find_caller();

  BlockedSignals blocked_;
  arch::Registers frame_;
  arch::Registers caller_;
  Code code_;
  uintptr_t readable_page_ = 0;
  uint32_t frames_ = 0;
  End end_ = End::kNotYet;
};

// Whether the function has an entry hook.
bool has_hooks(const Code& code);

}  // namespace callcap::runtime
