// The way from the inline hooks into the runtime, on AArch64.
//
//   enter   in:  x15 descriptor, x16 return address, x17 caller's stack pointer
//           out: x15 cursor, x16 token, x17 start
//   exit    in:  x16 token, x17 start      changes: x15 to x17
//   resume  in:  x15 cell                  out: x15 cell      changes: x16, x17
//
// All else survives but the flags and x30. The code behind uses no vector register.

#include "runtime/arch/layout.h"
#include "runtime/arch/thread_state.inc"

  .arch_extension sve
  .text

// Processors without branch protection skip these two hints. The first, `paciasp`, signs the return
// address, and also marks a place that may be called through a register.
.macro FUNCTION name, frame_size
  .p2align 4
  .globl \name
  .type \name, %function
\name:
  .cfi_startproc
  hint #25
  .cfi_negate_ra_state
  stp x29, x30, [sp, #-\frame_size]!
  .cfi_def_cfa_offset \frame_size
  .cfi_offset x29, -\frame_size
  .cfi_offset x30, 8 - \frame_size
  mov x29, sp
.endm

.macro END name, frame_size
  ldp x29, x30, [sp], #\frame_size
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
  hint #29
  .cfi_negate_ra_state
  ret
  .cfi_endproc
  .size \name, . - \name
.endm

// Those that C++ may change and the hooks' functions do not expect to lose.
.macro GENERAL_REGISTERS move
  \move x0, x1, [sp, #16]
  \move x2, x3, [sp, #32]
  \move x4, x5, [sp, #48]
  \move x6, x7, [sp, #64]
  \move x8, x9, [sp, #80]
  \move x10, x11, [sp, #96]
  \move x12, x13, [sp, #112]
  \move x14, x18, [sp, #128]
.endm

FUNCTION __callcap_enter_v3, 160
  GENERAL_REGISTERS stp
  stp x16, x17, [sp, #144]
  mov x0, x15
  ldr x30, [sp, #8]
  hint #7  // xpaclri
  mov x1, x30
  add x2, sp, #144
  bl callcap_enter
  mov x15, x0
  ldp x16, x17, [sp, #144]
  GENERAL_REGISTERS ldp
END __callcap_enter_v3, 160

FUNCTION __callcap_return_v3, 144
  GENERAL_REGISTERS stp
  mov x0, x16
  mov x1, x17
  bl callcap_exit
  GENERAL_REGISTERS ldp
END __callcap_return_v3, 144

FUNCTION __callcap_resume_v3, 144
  GENERAL_REGISTERS stp
  mov x0, x15
  bl callcap_resume
  mov x15, x0
  GENERAL_REGISTERS ldp
END __callcap_resume_v3, 144

// intptr_t callcap_find_thread_state(intptr_t* descriptor). Returns its offset from the thread
// pointer. In a static link the linker leaves that offset in place of the descriptor's address.
  .hidden callcap_find_thread_state
FUNCTION callcap_find_thread_state, 16
  mov x2, x0
  adrp x0, :tlsdesc:callcap_thread_state
  ldr x1, [x0, #:tlsdesc_lo12:callcap_thread_state]
  add x0, x0, #:tlsdesc_lo12:callcap_thread_state
  str x0, [x2]
  .tlsdesccall callcap_thread_state
  blr x1
END callcap_find_thread_state, 16

#define SIXTEEN 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define THIRTY_TWO SIXTEEN, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

// The 17 predicates, FFR included, take the room of under three vectors.
.macro SAVE_SVE
  addvl sp, sp, #-32
  addvl sp, sp, #-3
  .irp n, THIRTY_TWO
    str z\n, [sp, #3 + \n, mul vl]
  .endr
  .irp n, SIXTEEN
    str p\n, [sp, #\n, mul vl]
  .endr
  rdffr p0.b
  str p0, [sp, #16, mul vl]
.endm

.macro RESTORE_SVE
  ldr p0, [sp, #16, mul vl]
  wrffr p0.b
  .irp n, SIXTEEN
    ldr p\n, [sp, #\n, mul vl]
  .endr
  .irp n, THIRTY_TWO
    ldr z\n, [sp, #3 + \n, mul vl]
  .endr
.endm

.macro NEON_REGISTERS move
  .irp n, THIRTY_TWO
    \move q\n, [sp, #16 * \n]
  .endr
.endm

// long callcap_system_call_keeping_sve(number, const long arguments[5]). The sixth argument is 0.
  .hidden callcap_system_call_keeping_sve
FUNCTION callcap_system_call_keeping_sve, 16
  .cfi_def_cfa_register x29
  SAVE_SVE
  mov x8, x0
  mov x5, #0
  ldr x4, [x1, #32]
  ldp x2, x3, [x1, #16]
  ldp x0, x1, [x1]
  svc #0
  RESTORE_SVE
  mov sp, x29
END callcap_system_call_keeping_sve, 16

// void callcap_call_with_saved_state(function, argument, has_sve, stack_or_null)
  .hidden callcap_call_with_saved_state
FUNCTION callcap_call_with_saved_state, 32
  .cfi_def_cfa_register x29
  mrs x4, fpsr
  stp x2, x4, [x29, #16]
  cbz x3, 1f
  and sp, x3, #-16
1:
  cbz w2, 2f
  SAVE_SVE
  b 3f
2:
  sub sp, sp, #512
  NEON_REGISTERS str
3:
  mov x4, x0
  mov x0, x1
  blr x4
  ldp x2, x4, [x29, #16]
  msr fpsr, x4
  cbz w2, 4f
  RESTORE_SVE
  b 5f
4:
  NEON_REGISTERS ldr
5:
  mov sp, x29
END callcap_call_with_saved_state, 32

// Tells the linker that all of this is safe for BTI, and signs its return addresses.
  .section .note.gnu.property, "a"
  .p2align 3
  .long 4, 16, 5
  .asciz "GNU"
  .long 0xc0000000, 4, 3, 0

  .section .note.GNU-stack, "", %progbits
