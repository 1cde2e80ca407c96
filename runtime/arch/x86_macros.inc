// Assembler macros that keep the unwind notes in step with the code.

// It marks the object as safe for indirect branch tracking and shadow stacks.
#include <cet.h>

.macro FUNCTION name
  .p2align 4
  .globl \name
  .type \name, @function
\name:
  .cfi_startproc
  _CET_ENDBR
.endm

.macro END name
  .cfi_endproc
  .size \name, . - \name
.endm

.macro SAVE registers:vararg
  .irp register, \registers
    push %\register
    .cfi_adjust_cfa_offset __SIZEOF_POINTER__
    .cfi_rel_offset %\register, 0
  .endr
.endm

.macro RESTORE registers:vararg
  .irp register, \registers
    pop %\register
    .cfi_adjust_cfa_offset -__SIZEOF_POINTER__
    .cfi_restore %\register
  .endr
.endm

// After a return in the middle, with so many registers saved. LLVM's assembler would go on counting
// from the return's offset.
.macro RESUME_NOTES saved
  .cfi_restore_state
  .cfi_def_cfa_offset (\saved + 1) * __SIZEOF_POINTER__
.endm

.macro BEGIN_FRAME frame_pointer, stack_pointer
  SAVE \frame_pointer
  mov %\stack_pointer, %\frame_pointer
  .cfi_def_cfa_register %\frame_pointer
.endm

.macro END_FRAME frame_pointer, stack_pointer
  leave
  .cfi_def_cfa %\stack_pointer, __SIZEOF_POINTER__
  .cfi_restore %\frame_pointer
.endm
