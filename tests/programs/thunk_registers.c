// Calls each thunk with every register holding a pattern, on a stack of every alignment, and checks
// all that the thunk promises to keep. A new thread's first entry is the longest path through the
// runtime: it even calls libc. Build with -fno-pic -no-pie -Wl,-z,now.
#include <cpuid.h>
#include <stdint.h>

#include "prelude.h"

#ifdef __x86_64__
#define REGISTERS "rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15"
#define STACK "%rsp"
#define ACCUMULATOR "%rax"
enum { kAx, kCx, kDx, kBx, kBp, kSi, kDi, kR8, kR9, kR10, kR11, kRegisters = 15 };
enum { kArgument = kR11, kCursor = kAx };
enum { kEnterChanges = 1 << kAx | 1 << kR10 | 1 << kR11 };
enum { kExitChanges = 1 << kR10 | 1 << kR11, kResumeChanges = 1 << kR11 };
extern char __callcap_enter_v3[], __callcap_return_v3[], __callcap_resume_v3[];
#define THUNK(name) (void*)__callcap_##name##_v3
#else
#define REGISTERS "eax, ecx, edx, ebx, ebp, esi, edi"
#define STACK "%esp"
#define ACCUMULATOR "%eax"
enum { kAx, kCx, kDx, kBx, kBp, kSi, kDi, kRegisters };
enum { kArgument = kCx, kCursor = kCx };
enum { kEnterChanges = 1 << kCx, kExitChanges = kEnterChanges, kResumeChanges = kEnterChanges };
extern void *__callcap_enter_v3_pointer, *__callcap_return_v3_pointer, *__callcap_resume_v3_pointer;
#define THUNK(name) __callcap_##name##_v3_pointer
#endif

enum { kStateSize = 2688, kComponents = 0xe7, kHeader = 512, kBody = 576 };

void* thunk;
uintptr_t misalignment, saved_stack, stack_before, stack_after;
uintptr_t own[kRegisters], before[kRegisters], after[kRegisters];
_Alignas(64) unsigned char own_state[kStateSize], pattern[kStateSize], state_before[kStateSize],
    state_after[kStateSize];

void call_thunk(void);
__asm__(".macro TO_MEMORY array; .set at, 0; .irp r, " REGISTERS
        "\n"
        "  mov %\\r, \\array + at; .set at, at + WORD\n"
        ".endr; .endm\n"
        ".macro FROM_MEMORY array; .set at, 0; .irp r, " REGISTERS
        "\n"
        "  mov \\array + at, %\\r; .set at, at + WORD\n"
        ".endr; .endm\n"
        ".macro STATE operation, area; mov $0xe7, %eax; xor %edx, %edx; \\operation \\area; .endm\n"
#ifdef __x86_64__
        ".set WORD, 8\n"
#else
        ".set WORD, 4\n"
#endif
        ".text; call_thunk:\n"
        "  TO_MEMORY own; STATE xsave, own_state\n"
        "  STATE xrstor, pattern; STATE xsave, state_before\n"
        "  mov " STACK ", saved_stack; sub misalignment, " STACK "; mov " STACK
        ", stack_before\n"
        "  FROM_MEMORY before; call *thunk; TO_MEMORY after\n"
        "  mov " STACK ", stack_after; mov saved_stack, " STACK
        "\n"
        "  STATE xsave, state_after; STATE xrstor, own_state; FROM_MEMORY own; ret\n");

// It has one part, its name, 16 bytes on.
static struct {
  uint64_t id;
  uint16_t flags;
  uint8_t parts, external_calls;
  int32_t name;
  char text[8];
} descriptor = {0x1234567890abcdef, 0, 2, 0, 16, "by_hand"};

static void* return_address;

UNHOOKED static void make_pattern(void) {
  uint32_t enabled, high;
  __asm__("xgetbv" : "=a"(enabled), "=d"(high) : "c"(0));
  for (int index = 32; index < kStateSize; ++index) pattern[index] = (unsigned char)(index * 7 + 1);
  memset(pattern + kHeader, 0, kBody - kHeader);
  pattern[kHeader] = enabled & kComponents;
  const uint16_t x87_control = 0x0b7f;  // Rounds up.
  const uint32_t sse_control = 0x5f80;
  memcpy(pattern, &x87_control, sizeof x87_control);
  pattern[4] = 0xff;  // The x87 stack is full.
  memcpy(pattern + 24, &sse_control, sizeof sse_control);
}

UNHOOKED static void check_thunk(void* which, unsigned may_change, uintptr_t argument) {
  for (int index = 0; index < kRegisters; ++index)
    before[index] = (uintptr_t)0x1111111111111111ULL * (index + 1);
  before[kArgument] = argument;
#ifdef __x86_64__
  before[kR10] = (uintptr_t)&return_address;
#endif
  thunk = which;
  errno = EDOM;
  call_thunk();
  CHECK(errno == EDOM && stack_after == stack_before);
  for (int index = 0; index < kRegisters; ++index) {
    CHECK((may_change >> index & 1) != 0 || after[index] == before[index]);
  }
  CHECK(state_before[160] == pattern[160] && state_before[4] == 0xff);
  CHECK(memcmp(state_before, state_after, 6) == 0);  // x87 control, status and tags.
  CHECK(memcmp(state_before + 24, state_after + 24, kHeader - 24) == 0);
  CHECK(memcmp(state_before + kBody, state_after + kBody, kStateSize - kBody) == 0);
}

UNHOOKED static void* check_all(void* unused) {
  REPEAT (3) {
#ifdef __i386__
    static uintptr_t in_frame[4];
    in_frame[1] = (uintptr_t)&return_address;
    in_frame[3] = (uintptr_t)&descriptor;
    check_thunk(THUNK(enter), kEnterChanges, (uintptr_t)in_frame);
    const uintptr_t for_exit = (uintptr_t)in_frame;
#else
    check_thunk(THUNK(enter), kEnterChanges, (uintptr_t)&descriptor);
    const uintptr_t for_exit = after[kR11];
#endif
    check_thunk(THUNK(resume), kResumeChanges, *(uintptr_t*)after[kCursor]);
    check_thunk(THUNK(return), kExitChanges, for_exit);
  }
  return unused;
}

int main(void) {
  make_pattern();
  for (misalignment = 0; misalignment < 64; misalignment += sizeof(void*))
    run_thread(check_all, NULL);
  printf("%d\n", (int)(3 * 64 / sizeof(void*)));
}
