#include "runtime/base/bpf.h"

namespace callcap::runtime {
namespace {

uint32_t compute(uint16_t operation, uint32_t a, uint32_t operand) {
  switch (operation) {
    case BPF_ADD:
      return a + operand;
    case BPF_SUB:
      return a - operand;
    case BPF_MUL:
      return a * operand;
    case BPF_DIV:
      return operand != 0 ? a / operand : 0;
    case BPF_AND:
      return a & operand;
    case BPF_OR:
      return a | operand;
    case BPF_XOR:
      return a ^ operand;
    case BPF_LSH:
      return a << (operand % 32);
    case BPF_RSH:
      return a >> (operand % 32);
    default:
      return -a;
  }
}

bool holds(uint16_t comparison, uint32_t a, uint32_t operand) {
  switch (comparison) {
    case BPF_JEQ:
      return a == operand;
    case BPF_JGT:
      return a > operand;
    case BPF_JGE:
      return a >= operand;
    default:
      return (a & operand) != 0;
  }
}

}  // namespace

uint32_t run_filter(const sock_filter* program, size_t length, const seccomp_data& call) {
  using Word [[gnu::may_alias]] = uint32_t;
  uint32_t a = 0;
  uint32_t x = 0;
  uint32_t memory[BPF_MEMWORDS];
  for (uint32_t& word : memory) word = 0;
  for (uint64_t next = 0; next < length;) {
    const sock_filter& step = program[next++];
    const uint32_t operand = BPF_SRC(step.code) == BPF_X ? x : step.k;
    const auto loaded = [&]() -> uint32_t {
      if (BPF_MODE(step.code) == BPF_ABS)
        return reinterpret_cast<const Word*>(&call)[step.k % sizeof call / sizeof(Word)];
      if (BPF_MODE(step.code) == BPF_MEM) return memory[step.k % BPF_MEMWORDS];
      return BPF_MODE(step.code) == BPF_LEN ? sizeof call : step.k;
    };
    switch (BPF_CLASS(step.code)) {
      case BPF_LD:
        a = loaded();
        break;
      case BPF_LDX:
        x = loaded();
        break;
      case BPF_ST:
        memory[step.k % BPF_MEMWORDS] = a;
        break;
      case BPF_STX:
        memory[step.k % BPF_MEMWORDS] = x;
        break;
      case BPF_ALU:
        a = compute(BPF_OP(step.code), a, operand);
        break;
      case BPF_JMP:
        if (BPF_OP(step.code) == BPF_JA) {
          next += step.k;
        } else {
          next += holds(BPF_OP(step.code), a, operand) ? step.jt : step.jf;
        }
        break;
      case BPF_RET:
        return BPF_RVAL(step.code) == BPF_A ? a : step.k;
      default:
        BPF_MISCOP(step.code) == BPF_TAX ? x = a : a = x;
    }
  }
  return SECCOMP_RET_ALLOW;
}

}  // namespace callcap::runtime
