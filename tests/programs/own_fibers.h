// Fibers as libco and job systems make them: a few lines of assembly with no unwind table.
#pragma once

#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif
void hop(void** save, void* to);
#ifdef __cplusplus
}
#endif

#ifdef __x86_64__
enum { kSavedRegisters = 6 };
__asm__(
    ".text; .weak hop; hop:\n"
    "  .irp r, rbp, rbx, r12, r13, r14, r15; push %\\r; .endr\n"
    "  mov %rsp, (%rdi); mov %rsi, %rsp\n"
    "  .irp r, r15, r14, r13, r12, rbx, rbp; pop %\\r; .endr\n"
    "  ret\n");
#else
enum { kSavedRegisters = 4 };
__asm__(
    ".text; .weak hop; hop:\n"
    "  mov 4(%esp), %eax; mov 8(%esp), %edx\n"
    "  .irp r, ebp, ebx, esi, edi; push %\\r; .endr\n"
    "  mov %esp, (%eax); mov %edx, %esp\n"
    "  .irp r, edi, esi, ebx, ebp; pop %\\r; .endr\n"
    "  ret\n");
#endif

// `body` must not return: `return_address` is all that lies above it.
__attribute__((no_instrument_function, unused)) static void* make_fiber(void (*body)(void),
                                                                        void* return_address) {
  enum { kSize = 1 << 16 };
  void** top = (void**)((char*)calloc(1, kSize) + kSize);
  top[-1] = return_address;
  top[-2] = (void*)body;
  return top - 2 - kSavedRegisters;
}
