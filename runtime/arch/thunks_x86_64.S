// The way from the inline hooks into the runtime, on x86-64.
//
//   enter   in:  r11 descriptor, r10 return address's place   out: r11 token, r10 start, rax cursor
//   exit    in:  r11 token, r10 start                         changes: r10, r11
//   resume  in:  r11 cell                                     out: r11 cell
//
// All else survives but the flags: arguments on the way in, return values on the way out. The code
// behind uses no vector or x87 register, so it needs no aligned stack either.

#include "runtime/arch/layout.h"
#include "runtime/arch/x86_macros.inc"
#include "runtime/arch/x86_saved_state.h"
#include "runtime/arch/thread_state.inc"

  .text

// Nearly every call in mode exact only needs timing, and is done here: in C++ it takes twice as
// long. Anything unusual goes to label 2, and from there to core/hooks.cpp.

// Loads the cursor into rcx, and runs `body`. While the offset is 0 that finds the thread's control
// block, which fails the comparisons. Only a thread with folds pays for counting down to a sample.
.macro IF_IT_ONLY_TIMES body
  movq callcap_state_offset(%rip), %rcx
  movq %fs:(%rcx), %rcx
  movl CURSOR_STAMP(%rcx), %eax
  cmpl CURSOR_TIMING_STAMP(%rcx), %eax
  jne 7f
  \body 0
7:
  incl %eax
  cmpl CURSOR_TIMING_STAMP(%rcx), %eax
  jne 2f
  \body 1
.endm

// Into rsi.
.macro LOAD_CURRENT
  movq callcap_process(%rip), %rax
  cmpq %rax, THREAD_PROCESS(%rcx)
  jne 2f
  movq (%rcx), %rsi
.endm

// A Near pointer in bytes 16 to 31 of a node. Sets the zero flag if it is null.
.macro FOLLOW field, from, to
  movslq \field(%\from), %rax
  shlq $4, %rax
  leaq 16(%\from, %rax), %\to
.endm

.macro REQUIRE_OWN_NODE node
  testb $IS_NO_NODE, NODE_FLAGS(%\node)
  jnz 2f
  movl NODE_KIND(%\node), %eax
  shrl $8, %eax
  cmpl CURSOR_THREAD_NUMBER(%rcx), %eax
  jne 2f
.endm

.macro TO_TARGET node
  testb $IS_LINK, NODE_FLAGS(%\node)
  jz 9f
  FOLLOW NODE_CALLEES, \node, \node
9:
.endm

.macro REQUIRE_SAVED node
  movzbl THREAD_PHASE(%rcx), %eax
  cmpb %al, NODE_PHASE(%\node)
  jne 2f
.endm

// Takes the running stopwatch in r11, and leaves its reading in rdx. Changes rax and r11. For a
// sample of the stack, `token` is an instruction that gives rsi the token's place, or 0.
.macro CHARGE node, has_folds, token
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
  addq %r11, NODE_SELF_TICKS(%\node)
.if \has_folds
  subq %r11, THREAD_TICKS_TO_STACK_SAMPLE(%rcx)
  jns 9f
  SAVE r10, r9, r8, rcx, rdx, rdi, rsi
  movq %\node, %rdi
  \token
  call callcap_sample_stack
  RESTORE rsi, rdi, rdx, rcx, r8, r9, r10
.endif
9:
.endm

.macro TIME_ENTRY has_folds
  LOAD_CURRENT
  testb $HAS_LINE_TABLE, DESCRIPTOR_PARTS(%r11)
  jnz 2f
  REQUIRE_OWN_NODE rsi
  movq %rsi, %r10
  TO_TARGET r10
  REQUIRE_SAVED r10
  movl 4(%r11), %edx  // The hash.
  FOLLOW NODE_CALLEES, r10, rdi
  jz 2f
  testb $IS_NO_NODE, NODE_FLAGS(%rdi)
  jnz 4f
1:
  cmpl %edx, NODE_HASH(%rdi)
  jne 3f
  FOLLOW NODE_FUNCTION, rdi, rax
  movq FUNCTION_ID(%rax), %rax
  cmpq (%r11), %rax
  jne 2f
  testb $IS_ALWAYS_TIMED | MUST_JUMP, NODE_FLAGS(%rdi)
  jnz 2f
  cmpb $TRUSTED_HEAT, NODE_HEAT(%rdi)
  jb 2f
  REQUIRE_SAVED rdi
  movq THREAD_STOPWATCH(%rcx), %rax
  testb $1, %al
  jz 2f
  movq %rax, %r11
  incq NODE_CALLS(%rdi)
  movq %rdi, (%rcx)
  CHARGE r10, \has_folds, "movq %rsp, %rsi"  // That is where rsi is saved.
  leaq 1(%rsi), %r11
  movq %rdx, %r10
  movq %rcx, %rax
  .cfi_remember_state
  RESTORE rcx, rdx, rsi, rdi
  ret
  RESUME_NOTES 4
3:
  FOLLOW NODE_OLDER_SIBLING, rdi, rdi
  jnz 1b
  jmp 2f
4:  // A table. Its first slot for this hash may hold another callee, whose siblings are then tried.
  movl %edx, %eax
  andl TABLE_MASK(%rdi), %eax
  leaq TABLE_SLOTS(%rdi, %rax, 4), %rdi
  movslq (%rdi), %rax
  andq $-16, %rdi
  shlq $4, %rax
  leaq (%rdi, %rax), %rdi
  jnz 1b
  jmp 2f
.endm

FUNCTION __callcap_enter_v3
  SAVE rdi, rsi, rdx, rcx
  movq %r10, -8(%rsp)
  IF_IT_ONLY_TIMES TIME_ENTRY
2:
  movq -8(%rsp), %r10
  SAVE r8, r9
  .rept 2
    pushq %r10
    .cfi_adjust_cfa_offset 8
  .endr
  movq %r11, %rdi
  movq 64(%rsp), %rsi
  movq %rsp, %rdx
  call callcap_enter
  popq %r11
  .cfi_adjust_cfa_offset -8
  popq %r10
  .cfi_adjust_cfa_offset -8
  RESTORE r9, r8, rcx, rdx, rsi, rdi
  ret
END __callcap_enter_v3

.macro TIME_EXIT has_folds
  LOAD_CURRENT
  testb $1, %r11b
  jz 2f
  leaq -1(%r11), %rdi
  REQUIRE_OWN_NODE rdi
  testb $IS_NO_NODE, NODE_FLAGS(%rsi)
  jnz 2f
  movq %rdi, %rdx
  TO_TARGET rdx
  FOLLOW NODE_PARENT, rsi, rax
  cmpq %rdx, %rax
  jne 2f
  movb $0, NODE_EXTERNAL_CALL(%rsi)
  TO_TARGET rsi
  REQUIRE_SAVED rsi
  movq THREAD_STOPWATCH(%rcx), %rax
  testb $1, %al
  jz 2f
  movq %rax, %r11
  CHARGE rsi, \has_folds, "xorl %esi, %esi"
  movq %rdi, (%rcx)
  subq %r10, %rdx
  sarq $STOPWATCH_SHIFT, %rdx
  movl NODE_LONGEST(%rsi), %eax
  cmpq %rax, %rdx
  jg 3f
1:
  .cfi_remember_state
  RESTORE rcx, rdx, rsi, rdi, rax
  ret
  RESUME_NOTES 5
3:  // As format::shorten_ticks.
  cmpq $0x7fffffff, %rdx
  jle 4f
  shrq $20, %rdx
  btsl $31, %edx
  cmpl %eax, %edx
  jbe 1b
4:
  movl %edx, NODE_LONGEST(%rsi)
  jmp 1b
.endm

FUNCTION __callcap_return_v3
  SAVE rax, rdi, rsi, rdx, rcx
  IF_IT_ONLY_TIMES TIME_EXIT
2:
  SAVE r8, r9
  movq %r11, %rdi
  movq %r10, %rsi
  call callcap_exit
  RESTORE r9, r8, rcx, rdx, rsi, rdi, rax
  ret
END __callcap_return_v3

FUNCTION __callcap_resume_v3
  SAVE rax
  movq callcap_state_offset(%rip), %rax
  testq %rax, %rax
  jz 2f
  movq %fs:(%rax), %rax
  cmpq (%rax), %r11
  jne 2f
  .cfi_remember_state
  RESTORE rax
  ret
  RESUME_NOTES 1
2:
  SAVE rdi, rsi, rdx, rcx, r8, r9, r10
  movq %r11, %rdi
  call callcap_resume
  movq %rax, %r11
  RESTORE r10, r9, r8, rcx, rdx, rsi, rdi, rax
  ret
END __callcap_resume_v3

// intptr_t callcap_find_thread_state(intptr_t* descriptor). Returns its offset from the thread
// pointer. In a static link the linker leaves that offset in place of the descriptor's address.
  .hidden callcap_find_thread_state
FUNCTION callcap_find_thread_state
  SAVE rbx
  leaq callcap_thread_state@tlsdesc(%rip), %rax
  movq %rax, (%rdi)
  call *callcap_thread_state@tlscall(%rax)
  RESTORE rbx
  ret
END callcap_find_thread_state

// void callcap_call_with_saved_state(function, argument, has_xsave, stack_or_null)
  .hidden callcap_call_with_saved_state
FUNCTION callcap_call_with_saved_state
  BEGIN_FRAME rbp, rsp
  pushq %rdx
  testq %rcx, %rcx
  cmovnz %rcx, %rsp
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
