// The way from the inline hooks into the runtime, on x86-64.
//
//   enter   in:  r11 descriptor            out: r11 token, r10 start     changes: rax
//   exit    in:  rdi token, rsi descriptor, r10 start     changes: rcx, rdi, rsi, r8-r11
//   resume  in:  rdi token, rsi descriptor                changes: the same
//
// All else survives but the flags: arguments on the way in, return values on the way out. The code
// behind uses no vector or x87 register, so it needs no aligned stack either.

#include "arch/macros.inc"
#include "arch/saved_state.h"

  .text

FUNCTION __callcap_enter_v1
  SAVE rdi, rsi, rdx, rcx, r8, r9
  movq %r11, %rdi
  movq 48(%rsp), %rsi
  call callcap_enter
  movq %rax, %r11
  movq %rdx, %r10
  RESTORE r9, r8, rcx, rdx, rsi, rdi
  ret
END __callcap_enter_v1

FUNCTION __callcap_exit_v1
  SAVE rax, rdx
  movq %r10, %rdx
  call callcap_exit
  RESTORE rdx, rax
  ret
END __callcap_exit_v1

FUNCTION __callcap_resume_v1
  SAVE rax, rdx
  call callcap_resume
  RESTORE rdx, rax
  ret
END __callcap_resume_v1

// void callcap_call_with_saved_state(function, argument, has_xsave)
  .hidden callcap_call_with_saved_state
FUNCTION callcap_call_with_saved_state
  BEGIN_FRAME rbp, rsp
  pushq %rdx
  subq $STATE_SIZE, %rsp
  andq $-64, %rsp
  testl %edx, %edx
  jz 1f
  .irp word, 0, 1, 2, 3, 4, 5, 6, 7
    movq $0, STATE_HEADER + 8 * \word(%rsp)
  .endr
  movl $STATE_COMPONENTS, %eax
  xorl %edx, %edx
  xsave64 (%rsp)
  jmp 2f
1:
  fxsave64 (%rsp)
2:
  fninit
  movq %rdi, %rax
  movq %rsi, %rdi
  call *%rax
  cmpl $0, -8(%rbp)
  jz 3f
  movl $STATE_COMPONENTS, %eax
  xorl %edx, %edx
  xrstor64 (%rsp)
  jmp 4f
3:
  fxrstor64 (%rsp)
4:
  END_FRAME rbp, rsp
  ret
END callcap_call_with_saved_state

  .section .note.GNU-stack, "", @progbits
