// The way from the inline hooks into the runtime, on x86-64.
//
//   enter   in:  r11 descriptor            out: r11 token, r10 start, rax thread
//   exit    in:  rdi token, rsi descriptor, r10 start     changes: rcx, rdi, rsi, r8-r11
//   resume  in:  rdi token, rsi descriptor                changes: the same
//
// All else survives but the flags: arguments on the way in, return values on the way out. The code
// behind uses no vector or x87 register, so it needs no aligned stack either.

#include "runtime/arch/layout.h"
#include "runtime/arch/macros.inc"
#include "runtime/arch/saved_state.h"

  .text

// Nearly every call in mode exact only needs timing, and is done here: in C++ it took twice the
// instructions. These two macros follow only_times and charge_and_move in core/hooks.cpp.

// Loads the thread into rcx.
.macro THREAD_IF_IT_ONLY_TIMES scratch, otherwise
  cmpq $1, callcap_timing(%rip)  // Times by the TSC, and no collector watches calls.
  jne \otherwise
  movq __callcap_thread_v1@gottpoff(%rip), %rcx
  movq %fs:(%rcx), %rcx
  leaq callcap_no_cells(%rip), %\scratch
  cmpq %\scratch, THREAD_HANDLE(%rcx)
  jne \otherwise
  movq callcap_process(%rip), %\scratch
  cmpq %\scratch, THREAD_PROCESS(%rcx)
  jne \otherwise
  cmpl $0, PROCESS_SAMPLED(%\scratch)
  jne \otherwise
.endm

// Takes the running stopwatch in r11, and leaves the thread's clock in rdx. Changes rax and r11.
.macro CHARGE_AND_MOVE from, to
  incq NODE_INTERVALS(%\from)
  rdtsc
  shlq $32 + STOPWATCH_SHIFT, %rdx
  shlq $STOPWATCH_SHIFT, %rax
  subq %r11, %rdx
  leaq 1(%rax, %rdx), %rdx
  movq THREAD_LAST_EVENT(%rcx), %rax
  movq %rdx, %r11
  subq %rax, %r11
  js 9f
  sarq $STOPWATCH_SHIFT, %r11
  cmpxchgq %rdx, THREAD_LAST_EVENT(%rcx)
  jne 9f
  addq %r11, NODE_SELF_TICKS(%\from)
9:
  movq %\to, THREAD_NODE(%rcx)
.endm

FUNCTION __callcap_enter_v1
  SAVE rsi, rdx, rcx
  THREAD_IF_IT_ONLY_TIMES rax, 2f
  movq THREAD_NODE(%rcx), %rsi
  movl 4(%r11), %eax  // The hash.
  movq (%r11), %rdx
  // As find_callee, for the first few slots.
  .rept 4
    andl NODE_SLOT_MASK(%rsi), %eax
    movq NODE_SLOTS(%rsi), %r10
    movq (%r10, %rax), %r10
    addl $8, %eax
    cmpq %rdx, NODE_FUNCTION_ID(%r10)
    je 1f
  .endr
  jmp 2f
1:
  movzwl NODE_FLAGS(%r10), %eax
  andl $FLIPS_SWITCH, %eax
  orl NODE_RECORDING_HANDLE(%r10), %eax
  jnz 2f
  movq THREAD_STOPWATCH(%rcx), %rax
  testb $1, %al
  jz 2f
  movq %rax, %r11
  incq NODE_CALLS(%r10)
  CHARGE_AND_MOVE rsi, r10
  movq %rsi, %r11
  movq %rdx, %r10
  movq %rcx, %rax
  .cfi_remember_state
  RESTORE rcx, rdx, rsi
  ret
  .cfi_restore_state
2:
  SAVE rdi, r8, r9
  movq %r11, %rdi
  movq 48(%rsp), %rsi
  call callcap_enter
  movq %rax, %r11
  movq %rdx, %r10
  movq __callcap_thread_v1@gottpoff(%rip), %rax
  movq %fs:(%rax), %rax
  RESTORE r9, r8, rdi, rcx, rdx, rsi
  ret
END __callcap_enter_v1

FUNCTION __callcap_return_v1
  THREAD_IF_IT_ONLY_TIMES r8, 2f
  cmpl $NODE_SIZE, (%rdi)  // The token is a node.
  jne 2f
  cmpq %rcx, NODE_THREAD(%rdi)
  jne 2f
  cmpl $0, NODE_RECORDING_HANDLE(%rdi)
  jne 2f
  movq THREAD_STOPWATCH(%rcx), %r11
  testb $1, %r11b
  jz 2f
  movq THREAD_NODE(%rcx), %r8
  movq (%rsi), %r9
  cmpq %r9, NODE_FUNCTION_ID(%r8)
  jne 2f
  movq %rax, %r9
  movq %rdx, %rsi
  CHARGE_AND_MOVE r8, rdi
  subq %r10, %rdx
  sarq $STOPWATCH_SHIFT, %rdx
  cmpq %rdx, NODE_LONGEST_TICKS(%r8)
  jl 3f
1:
  movq %r9, %rax
  movq %rsi, %rdx
  ret
3:
  movq %rdx, NODE_LONGEST_TICKS(%r8)
  jmp 1b
2:
  SAVE rax, rdx
  movq %r10, %rdx
  call callcap_exit
  RESTORE rdx, rax
  ret
END __callcap_return_v1

  .globl __callcap_exit_v1  // What the first release called it.
  .set __callcap_exit_v1, __callcap_return_v1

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
