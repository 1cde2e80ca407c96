// Calls each thunk with every register holding a pattern, and checks all that the thunk promises to
// keep. A new thread's first entry is the longest path through the runtime: it calls libc and the
// kernel.
#include <stdint.h>
#include <sys/auxv.h>

#include "prelude.h"

enum {
  kRegisters = 30,
  kLongestVector = 256,
  kHasSve = 1 << 22,
  kFirstScratch = 15,
  kLastScratch = 17
};

// Each array of vectors has room for the longest, and for the predicates after them.
struct State {
  uint64_t registers[kRegisters], stack, status;
  unsigned char vectors[36 * kLongestVector];
};
struct State own, before, after;
void* thunk;
uint64_t has_sve;

void call_thunk(void);
#define SIXTEEN "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define THIRTY SIXTEEN ",16,17,18,19,20,21,22,23,24,25,26,27,28,29"
#ifdef __aarch64__
__asm__(
    ".arch_extension sve\n"
    ".macro ADDRESS r, name; adrp \\r, \\name; add \\r, \\r, :lo12:\\name; .endm\n"
    ".macro GENERAL move, state; ADDRESS x30, \\state\n"
    "  .irp n," THIRTY
    "; \\move x\\n, [x30, #8 * \\n]; .endr\n"
    ".endm\n"
    ".macro VECTORS move, state; ADDRESS x1, \\state+256; ADDRESS x0, has_sve; ldr x0, [x0]\n"
    "  cbz x0, 1f\n"
    "  .irp n," THIRTY
    ",30,31; \\move z\\n, [x1, #\\n, mul vl]; .endr\n"
    "  addvl x1, x1, #16; addvl x1, x1, #16\n"
    "  .irp n," SIXTEEN
    "; \\move p\\n, [x1, #\\n, mul vl]; .endr\n"
    "  b 2f\n"
    "1: .irp n," THIRTY
    ",30,31; \\move q\\n, [x1, #16 * \\n]; .endr\n"
    "2:\n"
    ".endm\n"
    ".text; call_thunk: stp x29, x30, [sp, #-16]!\n"
    "  GENERAL str, own; VECTORS str, own; VECTORS ldr, before\n"
    "  ADDRESS x0, before; mov x1, sp; str x1, [x0, #240]; ldr x1, [x0, #248]; msr fpsr, x1\n"
    "  GENERAL ldr, before; ADDRESS x30, thunk; ldr x30, [x30]; blr x30; GENERAL str, after\n"
    "  mov x0, sp; mrs x1, fpsr; stp x0, x1, [x30, #240]\n"
    "  VECTORS str, after; VECTORS ldr, own; GENERAL ldr, own\n"
    "  ldp x29, x30, [sp], #16; ret\n");
#endif

extern char __callcap_enter_v3[], __callcap_return_v3[], __callcap_resume_v3[];

// It has one part, its name, 16 bytes on.
static struct {
  uint64_t id;
  uint16_t flags;
  uint8_t parts, external_calls;
  int32_t name;
  char text[8];
} descriptor = {0x1234567890abcdef, 0, 2, 0, 16, "by_hand"};

UNHOOKED static void check_thunk(void* which, uint64_t x15, uint64_t x16, uint64_t x17) {
  for (int index = 0; index < kRegisters; ++index)
    before.registers[index] = 0x0101010101010101ULL * (index + 1);
  before.registers[15] = x15;
  before.registers[16] = x16;
  before.registers[17] = x17;
  before.status = 0x11;
  for (size_t index = 0; index < sizeof before.vectors; ++index)
    before.vectors[index] = (unsigned char)(index % 251 + 1);
  memset(after.vectors, 0, 32 * (size_t)16);
  memcpy(after.vectors + 512, before.vectors + 512, sizeof before.vectors - 512);
  thunk = which;
  errno = EDOM;
  call_thunk();
  CHECK(errno == EDOM && after.stack == before.stack && after.status == before.status);
  for (int index = 0; index < kRegisters; ++index) {
    CHECK((index >= kFirstScratch && index <= kLastScratch) ||
          after.registers[index] == before.registers[index]);
  }
  CHECK(memcmp(before.vectors, after.vectors, sizeof before.vectors) == 0);
}

UNHOOKED static void* check_all(void* unused) {
  REPEAT (3) {
    check_thunk(__callcap_enter_v3, (uintptr_t)&descriptor, 0, (uintptr_t)&unused);
    const uint64_t token = after.registers[16];
    const uint64_t start = after.registers[17];
    check_thunk(__callcap_resume_v3, *(uint64_t*)after.registers[15] | 1, 0, 0);
    check_thunk(__callcap_return_v3, 0, token, start);
  }
  return unused;
}

int main(void) {
  has_sve = getauxval(AT_HWCAP) & kHasSve;
  REPEAT (2) run_thread(check_all, NULL);
  puts(has_sve != 0 ? "SVE" : "NEON");
}
