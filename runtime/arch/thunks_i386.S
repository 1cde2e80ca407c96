// The way from the inline hooks into the runtime, on i386.
//
// Enter and exit take in ecx the address of four words in the function's frame: the token, the start
// time (two), and the descriptor. Enter finds the place of the function's return address in the
// second. It fills in the first three, and leaves the cursor in ecx.
// Resume takes the function's cell in ecx, and returns it there.
//
// All else survives but the flags, so that the hooks make a function save few registers. Older code
// keeps the stack aligned to only 4 bytes, so each thunk aligns it.

#include "runtime/arch/layout.h"
#include "runtime/arch/x86_macros.inc"
#include "runtime/arch/x86_saved_state.h"
#include "runtime/arch/thread_state.inc"

  .text

// Hooks call through the pointer: data is bound at load, and needs no %ebx.
.macro BEGIN_THUNK name
  .pushsection .data.rel.ro, "aw"
  .p2align 2
  .globl \name\()_pointer
  .type \name\()_pointer, @object
  .size \name\()_pointer, 4
\name\()_pointer:
  .long \name
  .popsection
  .hidden \name
FUNCTION \name
  BEGIN_FRAME ebp, esp
  pushl %eax
  pushl %edx
  andl $-16, %esp
.endm

.macro END_THUNK name
  movl -4(%ebp), %eax
  movl -8(%ebp), %edx
  END_FRAME ebp, esp
  ret
END \name
.endm

BEGIN_THUNK __callcap_enter_v3
  subl $4, %esp
  pushl %ecx
  pushl 4(%ebp)
  pushl 12(%ecx)
  call callcap_enter
  movl %eax, %ecx
END_THUNK __callcap_enter_v3

BEGIN_THUNK __callcap_return_v3
  subl $4, %esp
  pushl 8(%ecx)
  pushl 4(%ecx)
  pushl (%ecx)
  call callcap_exit
END_THUNK __callcap_return_v3

BEGIN_THUNK __callcap_resume_v3
  subl $12, %esp
  pushl %ecx
  call callcap_resume
  movl %eax, %ecx
END_THUNK __callcap_resume_v3

// intptr_t callcap_find_thread_state(intptr_t* descriptor). Returns its offset from the thread
// pointer. In a static link the linker leaves that offset in place of the descriptor's address.
  .hidden callcap_find_thread_state
FUNCTION callcap_find_thread_state
  SAVE ebx, esi, edi
  call 1f
  .cfi_adjust_cfa_offset 4
1:
  popl %ebx
  .cfi_adjust_cfa_offset -4
  addl $_GLOBAL_OFFSET_TABLE_ + (. - 1b), %ebx
  movl 16(%esp), %esi
  leal callcap_thread_state@tlsdesc(%ebx), %eax
  movl %eax, (%esi)
  call *callcap_thread_state@tlscall(%eax)
  RESTORE edi, esi, ebx
  ret
END callcap_find_thread_state

// long callcap_system_call(number, const long arguments[5]). The sixth argument is 0.
  .hidden callcap_system_call
FUNCTION callcap_system_call
  SAVE ebx, esi, edi, ebp
  movl 20(%esp), %eax
  movl 24(%esp), %edi
  movl (%edi), %ebx
  movl 4(%edi), %ecx
  movl 8(%edi), %edx
  movl 12(%edi), %esi
  movl 16(%edi), %edi
  xorl %ebp, %ebp
  int $0x80
  RESTORE ebp, edi, esi, ebx
  ret
END callcap_system_call

// void callcap_call_with_saved_state(function, argument, has_xsave, stack_or_null)
  .hidden callcap_call_with_saved_state
FUNCTION callcap_call_with_saved_state
  BEGIN_FRAME ebp, esp
  cmpl $0, 20(%ebp)
  cmovne 20(%ebp), %esp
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
