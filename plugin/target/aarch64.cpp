// runtime/arch/thunks_aarch64.S describes each thunk's registers.
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/Regex.h>

#include "common/abi/arch/aarch64_hooks.h"
#include "common/abi/hooks.h"
#include "plugin/base/assembly.h"
#include "plugin/base/instructions.h"
#include "plugin/base/llvm_compat.h"
#include "plugin/target/target.h"

namespace callcap::plugin {
namespace {

// Through the GOT, since a stub of the PLT may run the loader, which keeps few registers.
Assembly call_through_got(const char* thunk, const std::string& registers, unsigned results) {
  return {llvm::formatv("adrp x30, :got:{0}\nldr x30, [x30, :got_lo12:{0}]\nblr x30", thunk),
          registers + "~{lr},~{cc}", results};
}

// An instruction holds 12 bits of a constant, shifted by 0 or 12.
std::string add_constant(const char* to, const char* from, int constant) {
  return llvm::formatv("{0} {1}, {2}, #{3}, lsl #12\n{0} {1}, {1}, #{4}\n",
                       constant < 0 ? "sub" : "add", to, from, std::abs(constant) / 4096,
                       std::abs(constant) % 4096);
}

class AArch64 : public Target {
  [[nodiscard]] bool can_go_frameless() const override { return false; }

  [[nodiscard]] size_t largest_page() const override { return abi::aarch64::kLargestPage; }

  [[nodiscard]] bool may_install_filter(uint64_t system_call) const override {
    return system_call == 167 || system_call == 277;  // prctl and seccomp
  }

  [[nodiscard]] bool may_switch_stacks(llvm::StringRef assembly) const override {
    static const llvm::Regex kTelltale("(^|[^a-z])(sp|bl|br|blr)([^a-z]|$)",
                                       llvm::Regex::IgnoreCase);
    return kTelltale.match(assembly);
  }

  // A system call would end that mode, and libc's code cannot run in it.
  [[nodiscard]] const char* reason_to_skip(const llvm::Function& function) const override {
    const bool may_stream = function.hasFnAttribute("aarch64_pstate_sm_enabled") ||
                            function.hasFnAttribute("aarch64_pstate_sm_compatible") ||
                            function.hasFnAttribute("aarch64_pstate_sm_body");
    return may_stream ? "it may run in SME's streaming mode" : nullptr;
  }

  llvm::Instruction* load_word(llvm::IRBuilder<>& builder, llvm::Value* address) const override {
    return create_assembly(builder, {"ldr $0, [$1]", "=r,r", 1}, {address});
  }

  void store_word(llvm::IRBuilder<>& builder, llvm::Value* address,
                  llvm::Value* word) const override {
    create_assembly(builder, {"str $1, [$0]", "r,r"}, {address, word});
  }

  llvm::Instruction* store_byte(llvm::IRBuilder<>& builder, llvm::Value* base, unsigned offset,
                                uint8_t byte) const override {
    if (byte == 0)
      return create_assembly(builder, {llvm::formatv("strb wzr, [$0, #{0}]", offset), "r"}, {base});
    return create_assembly(
        builder,
        {llvm::formatv("mov ${{0:w}, #{0}\nstrb ${{0:w}, [$1, #{1}]", int{byte}, offset), "=&r,r",
         1},
        {base});
  }

  // In a program the linker turns the load from the GOT into a constant.
  llvm::Instruction* load_cursor(llvm::IRBuilder<>& builder, llvm::Value* offset) const override {
    if (offset != nullptr)
      return create_assembly(builder, {"mrs $0, tpidr_el0\nldr $0, [$0, $1]", "=&r,r", 1},
                             {offset});
    return create_assembly(builder, {llvm::formatv("adrp $0, :gottprel:{0}\n"
                                                   "ldr $0, [$0, :gottprel_lo12:{0}]\n"
                                                   "mrs x17, tpidr_el0\n"
                                                   "ldr $0, [x17, $0]",
                                                   abi::kCursorSymbol),
                                     "=r,~{x17}", 1});
  }

  // $0 token, $1 cell, $2 not 0 for a miss, $3 scratch, $4 cursor. A signal between the exclusive
  // load and store makes the store fail, and the thunk then counts the call. The branch to the
  // thunk is the compiler's, since one in assembly would reach only 1 MiB.
  Entry try_fast_enter(llvm::IRBuilder<>& builder, const Hooked& function, llvm::Value* cursor,
                       llvm::BasicBlock* hit, llvm::BasicBlock* miss) const override {
    const uint32_t key = abi::key_of(function.id);
    const std::string text = llvm::formatv(
        "ldr $0, [$4]\n"
        "ldr ${{2:w}, [$4, #{0}]\n"
        "ldrsw $1, [$0, #{1}]\n"
        "movz ${{3:w}, #{2}\n"
        "movk ${{3:w}, #{3}, lsl #16\n"
        "mul ${{2:w}, ${{2:w}, ${{3:w}\n"
        "add $1, $0, $1, lsl #3\n"
        "{4}ldxr $3, [$1]\n"
        "eor $2, $2, $3, lsr #32\n"
        "cbnz $2, #12\n"
        "add $3, $3, #1\n"
        "stxr ${{2:w}, $3, [$1]",
        abi::kCursorStamp, abi::kCellRow, key % 65536, key / 65536,
        add_constant("$1", "$1", static_cast<int>(abi::column_of(function.id) * abi::kCellSize)));
    static_assert(abi::kRowUnit == 8 && abi::kCellKey == 4);
    llvm::Value* results = create_assembly(builder, {text, "=&r,=&r,=&r,=&r,r", 4}, {cursor});
    Entry entry{builder.CreateExtractValue(results, 0), builder.CreateExtractValue(results, 1),
                cursor};
    builder.CreateCondBr(builder.CreateIsNotNull(builder.CreateExtractValue(results, 2)), miss, hit,
                         seldom(builder));
    llvm::IRBuilder<> after(hit);
    if (function.counts_blocks) {
      entry.cell = create_assembly(
          after,
          {llvm::formatv("ldrsw $0, [$1, #{0}]\nadd $0, $1, $0, lsl #3", abi::kCellRow), "=&r,r",
           1},
          {entry.cell});
    }
    store_word(after, cursor, entry.cell);
    return entry;
  }

  Entry call_enter(llvm::IRBuilder<>& builder, const Hooked& function) const override {
    llvm::Type* word = word_type(builder);
    llvm::Value* results = create_assembly(
        builder, call_through_got(abi::kEnterSymbol, "={x15},={x16},={x17},{x15},{x16},{x17},", 3),
        {builder.CreatePtrToInt(function.descriptor, word),
         builder.CreatePtrToInt(
             builder.CreateIntrinsic(llvm::Intrinsic::returnaddress, llvm::ArrayRef<llvm::Type*>(),
                                     {builder.getInt32(0)}),
             word),
         builder.CreatePtrToInt(
             builder.CreateIntrinsic(llvm::Intrinsic::sponentry,
                                     {compat::byte_pointer(builder.getContext())},
                                     llvm::ArrayRef<llvm::Value*>()),
             word)});
    Entry entry{.token = builder.CreateExtractValue(results, 1),
                .cursor = builder.CreateExtractValue(results, 0),
                .start = reserve_in_frame(builder, 1)};
    entry.cell = load_word(builder, entry.cursor);
    hide_from_sanitizers(
        builder.CreateStore(builder.CreateExtractValue(results, 2), entry.start, true));
    return entry;
  }

  llvm::Value* load_start(llvm::IRBuilder<>& builder, const Entry& entry) const override {
    return hide_from_sanitizers(builder.CreateLoad(word_type(builder), entry.start, true));
  }

  void call_exit(llvm::IRBuilder<>& builder, const Hooked& /*function*/,
                 const Entry& entry) const override {
    create_assembly(builder,
                    call_through_got(abi::kExitSymbol, "={x16},={x17},{x16},{x17},~{x15},", 2),
                    {entry.token, load_start(builder, entry)});
  }

  llvm::Instruction* call_resume(llvm::IRBuilder<>& builder, const Hooked& /*function*/,
                                 llvm::Value* cell) const override {
    return create_assembly(
        builder, call_through_got(abi::kResumeSymbol, "={x15},{x15},~{x16},~{x17},", 1), {cell});
  }

  llvm::Instruction* test_flag(llvm::IRBuilder<>& builder, llvm::Value* cell,
                               uint8_t flag) const override {
    const std::string text =
        llvm::formatv("ldrb ${{0:w}, [$1, #{0}]\nand $0, $0, #{1}", abi::kCellFlags, int{flag});
    return llvm::cast<llvm::Instruction>(
        builder.CreateIsNotNull(create_assembly(builder, {text, "=r,r", 1}, {cell})));
  }

  llvm::Constant* gate(llvm::Function& function, llvm::Constant* flag, bool if_zero,
                       llvm::Function& other) const override {
    using namespace abi::aarch64;
    // Otherwise the distance to it takes a relocation that GNU ld does not know.
    other.setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::None);
    std::vector<uint32_t> code(std::begin(kGate), std::end(kGate));
    if (!if_zero) code[kPlaceOfCondition] = kJumpsIfNotZero;
    return llvm::ConstantStruct::getAnon({llvm::ConstantDataArray::get(function.getContext(), code),
                                          distance_to(flag, function, sizeof kGate),
                                          distance_to(start_of(other), function, sizeof kGate)},
                                         /*Packed=*/true);
  }

  // $0 to $2 are scratch. It tries again if a signal has come in between.
  llvm::Instruction* add_to_counter(llvm::IRBuilder<>& builder, llvm::Value* base, int offset,
                                    llvm::Value* amount) const override {
    const std::string text = add_constant("$0", "$3", offset) +
                             "ldxr $1, [$0]\n"
                             "add $1, $1, $4\n"
                             "stxr ${2:w}, $1, [$0]\n"
                             "cbnz ${2:w}, #-12";
    return create_assembly(builder, {text, "=&r,=&r,=&r,r,rI", 3},
                           {base, amount != nullptr ? amount : builder.getInt64(1)});
  }
};

}  // namespace

std::unique_ptr<Target> make_aarch64() { return std::make_unique<AArch64>(); }

}  // namespace callcap::plugin
