// The way from the inline hooks into the runtime, on i386.
//
//   enter   in:  ecx descriptor                           out: ecx token, edx:eax start
//   exit    in:  ecx token, edi descriptor, edx:eax start     changes: eax, ecx, edx
//   resume  in:  ecx token, edi descriptor                    changes: the same
//
// All else survives but the flags. Older code keeps the stack aligned to only 4 bytes, so each
// thunk aligns it.

#include "arch/macros.inc"
#include "arch/saved_state.h"

// Hooks call through these: data is bound at load, and needs no %ebx.
.macro POINTER_TO name
  .pushsection .data.rel.ro, "aw"
  .p2align 2
  .globl \name\()_pointer
  .type \name\()_pointer, @object
  .size \name\()_pointer, 4
\name\()_pointer:
  .long \name
  .popsection
  .hidden \name
.endm

  .text

POINTER_TO __callcap_enter_v1
FUNCTION __callcap_enter_v1
  BEGIN_FRAME ebp, esp
  andl $-16, %esp
  subl $20, %esp  // The result, and padding.
  movl %esp, %eax
  pushl 4(%ebp)
  pushl %ecx
  pushl %eax
  call callcap_enter  // Pops the result's address, and returns it.
  movl (%eax), %ecx
  movl 8(%eax), %edx
  movl 4(%eax), %eax
  END_FRAME ebp, esp
  ret
END __callcap_enter_v1

POINTER_TO __callcap_exit_v1
FUNCTION __callcap_exit_v1
  BEGIN_FRAME ebp, esp
  andl $-16, %esp
  pushl %edx
  pushl %eax
  pushl %edi
  pushl %ecx
  call callcap_exit
  END_FRAME ebp, esp
  ret
END __callcap_exit_v1

POINTER_TO __callcap_resume_v1
FUNCTION __callcap_resume_v1
  BEGIN_FRAME ebp, esp
  andl $-16, %esp
  subl $8, %esp
  pushl %edi
  pushl %ecx
  call callcap_resume
  END_FRAME ebp, esp
  ret
END __callcap_resume_v1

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
