// The way from the inline hooks into the runtime, on i386.
//
// Each takes in ecx the address of four words in the function's frame: the token, the start time
// (two), and the descriptor's distance from the return address. Enter fills in the first three, and
// leaves the token in ecx too.
//
// All else survives but the flags, so that the hooks make a function save few registers. Older code
// keeps the stack aligned to only 4 bytes, so each thunk aligns it.

#include "arch/macros.inc"
#include "arch/saved_state.h"

// Hooks call through this: data is bound at load.
  .section .data.rel.ro, "aw"
  .p2align 2
  .globl __callcap_thunks_v1
  .type __callcap_thunks_v1, @object
  .size __callcap_thunks_v1, 12
__callcap_thunks_v1:
  .long __callcap_enter_v1, __callcap_exit_v1, __callcap_resume_v1
  .hidden __callcap_enter_v1, __callcap_exit_v1, __callcap_resume_v1

  .text

// Leaves the descriptor in eax.
.macro BEGIN_THUNK name
FUNCTION \name
  BEGIN_FRAME ebp, esp
  pushl %eax
  pushl %edx
  andl $-16, %esp
  movl 12(%ecx), %eax
  addl 4(%ebp), %eax
.endm

.macro END_THUNK name
  movl -4(%ebp), %eax
  movl -8(%ebp), %edx
  END_FRAME ebp, esp
  ret
END \name
.endm

BEGIN_THUNK __callcap_enter_v1
  subl $4, %esp
  pushl 4(%ebp)
  pushl %eax
  pushl %ecx
  call callcap_enter  // Returns the address of its result.
  movl (%eax), %ecx
END_THUNK __callcap_enter_v1

BEGIN_THUNK __callcap_exit_v1
  pushl 8(%ecx)
  pushl 4(%ecx)
  pushl %eax
  pushl (%ecx)
  call callcap_exit
END_THUNK __callcap_exit_v1

BEGIN_THUNK __callcap_resume_v1
  subl $8, %esp
  pushl %eax
  pushl (%ecx)
  call callcap_resume
END_THUNK __callcap_resume_v1

// void callcap_call_with_saved_state(function, argument, has_xsave)
  .hidden callcap_call_with_saved_state
FUNCTION callcap_call_with_saved_state
  BEGIN_FRAME ebp, esp
  subl $STATE_SIZE, %esp
  andl $-64, %esp
  cmpl $0, 16(%ebp)
  jz 1f
  .irp word, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movl $0, STATE_HEADER + 4 * \word(%esp)
  .endr
  movl $STATE_COMPONENTS, %eax
  xorl %edx, %edx
  xsave (%esp)
  jmp 2f
1:
  fxsave (%esp)
2:
  fninit
  subl $12, %esp
  pushl 12(%ebp)
  call *8(%ebp)
  addl $16, %esp
  cmpl $0, 16(%ebp)
  jz 3f
  movl $STATE_COMPONENTS, %eax
  xorl %edx, %edx
  xrstor (%esp)
  jmp 4f
3:
  fxrstor (%esp)
4:
  END_FRAME ebp, esp
  ret
END callcap_call_with_saved_state

  .section .note.GNU-stack, "", @progbits
