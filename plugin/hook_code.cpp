#include "plugin/hook_code.h"

#include <llvm/IR/InlineAsm.h>

#include "format/hook_abi.h"
#include "plugin/llvm_compat.h"

namespace callcap::plugin {
namespace {

constexpr const char* kFlags = "~{dirflag},~{fpsr},~{flags}";

// $0 token, $1 the callee's handle, $2 thread, then the label. The thread is loaded afresh by every
// hook: after any call, a fork or a fiber switch may have changed it.
constexpr const char* kEnter64 = R"(movq <thread>@gottpoff(%rip), $2
movq %fs:($2), $2
movq <handle>($2), $0
cmpl $$<key>, <cell>($0)
jne ${3:l}
movq <cell>+<callee>($0), $1
incq <cell>+<calls>($0)
movq $1, <handle>($2))";

constexpr const char* kEnter32 = R"(movl <handle>($2), $0
cmpl $$<key>, <cell>($0)
jne ${3:l}
movl <cell>+<callee>($0), $1
addl $$1, <cell>+<calls>($0)
adcl $$0, <cell>+<calls>+4($0)
movl $1, <handle>($2))";

// $0 thread, $1 token, then the label.
constexpr const char* kExit64 = R"(movq <thread>@gottpoff(%rip), $0
movq %fs:($0), $0
cmpq $0, <owner>($1)
jne ${2:l}
movq $1, <handle>($0))";

constexpr const char* kExit32 = R"(cmpl $0, <owner>($1)
jne ${2:l}
movl $1, <handle>($0))";

std::string fill_in(std::string text, uint64_t id = 0) {
  using std::to_string;
  const std::pair<std::string, std::string> fields[] = {
      {"<thread>", abi::kThreadSymbol},
      {"<handle>", to_string(abi::kThreadHandle)},
      {"<calls>", to_string(abi::kCellCalls)},
      {"<callee>", to_string(abi::kCellCallee)},
      {"<owner>", to_string(abi::kCellOwner)},
      {"<cell>", to_string(abi::cell_index_of(id) * sizeof(format::Cell))},
      {"<key>", to_string(abi::key_of(id))}};
  for (const auto& [name, value] : fields) {
    for (size_t at = 0; (at = text.find(name, at)) != std::string::npos;) {
      text.replace(at, name.size(), value);
    }
  }
  return text;
}

}  // namespace

llvm::Value* hide_from_sanitizers(llvm::Instruction* access) {
  access->setMetadata("nosanitize", llvm::MDNode::get(access->getContext(), {}));
  return access;
}

HookCode::HookCode(llvm::Module& module, bool is_64_bit)
    : module_(module),
      is_64_bit_(is_64_bit),
      word_(llvm::IntegerType::get(module.getContext(), is_64_bit ? 64 : 32)) {}

llvm::Type* HookCode::words(unsigned count) const {
  if (count == 0) return llvm::Type::getVoidTy(module_.getContext());
  if (count == 1) return word_;
  return llvm::StructType::get(module_.getContext(), std::vector<llvm::Type*>(count, word_));
}

// On i386 the compiler loads it, since only it knows where the GOT is.
llvm::Value* HookCode::load_thread(llvm::IRBuilder<>& builder) const {
  auto* variable =
      llvm::cast<llvm::GlobalVariable>(module_.getOrInsertGlobal(abi::kThreadSymbol, word_));
  variable->setThreadLocalMode(llvm::GlobalValue::InitialExecTLSModel);
  // With this attribute the compiler may reuse the thread pointer from before a fiber switch.
  builder.GetInsertBlock()->getParent()->removeFnAttr("indirect-tls-seg-refs");
  return hide_from_sanitizers(builder.CreateLoad(word_, variable, true));
}

llvm::Value* HookCode::fast_enter(llvm::IRBuilder<>& builder, uint64_t id, llvm::BasicBlock* hit,
                                  llvm::BasicBlock* miss) const {
  llvm::Value* outputs =
      is_64_bit_ ? compat::create_asm_goto(builder, words(3), fill_in(kEnter64, id), "=&r,=&r,=&r,",
                                           kFlags, {}, hit, miss)
                 : compat::create_asm_goto(builder, words(2), fill_in(kEnter32, id), "=&r,=&r,r,",
                                           kFlags, {load_thread(builder)}, hit, miss);
  return llvm::IRBuilder<>(hit).CreateExtractValue(outputs, 0);
}

void HookCode::fast_exit(llvm::IRBuilder<>& builder, llvm::Value* token, llvm::BasicBlock* done,
                         llvm::BasicBlock* needs_thunk) const {
  if (is_64_bit_) {
    compat::create_asm_goto(builder, words(1), fill_in(kExit64), "=&r,r,", kFlags, {token}, done,
                            needs_thunk);
  } else {
    compat::create_asm_goto(builder, words(0), fill_in(kExit32), "r,r,", kFlags,
                            {load_thread(builder), token}, done, needs_thunk);
  }
}

void HookCode::note_external_call(llvm::IRBuilder<>& builder, uint32_t word) const {
  const std::string store =
      "movl $$" + std::to_string(word) + ", " + std::to_string(abi::kThreadExternalCall) + "($0)";
  if (is_64_bit_) {
    const std::string text =
        fill_in("movq <thread>@gottpoff(%rip), $0\nmovq %fs:($0), $0\n" + store);
    builder
        .CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(word_, false), text, "=r", true))
        ->setDoesNotThrow();
  } else {
    auto* type = llvm::FunctionType::get(builder.getVoidTy(), {word_}, false);
    builder.CreateCall(llvm::InlineAsm::get(type, store, "r", true), {load_thread(builder)})
        ->setDoesNotThrow();
  }
}

// runtime/arch describes each thunk's registers.
llvm::Value* HookCode::call_thunk(llvm::IRBuilder<>& builder, const std::string& symbol,
                                  const Convention& convention,
                                  std::vector<llvm::Value*> inputs) const {
  std::string text = "call *" + symbol + "@GOTPCREL(%rip)";
  if (!is_64_bit_) {
    text = "call *$" + std::to_string(convention.outputs + inputs.size());
    llvm::Constant* pointer = module_.getOrInsertGlobal(symbol + abi::kThunkPointerSuffix, word_);
    inputs.push_back(hide_from_sanitizers(builder.CreateLoad(word_, pointer, true)));
  }
  std::vector<llvm::Type*> types;
  types.reserve(inputs.size());
  for (const llvm::Value* input : inputs) types.push_back(input->getType());
  auto* type = llvm::FunctionType::get(words(convention.outputs), types, false);
  // Stack-aligning assembly turns off the red zone, which the call would overwrite, in whatever
  // function it ends up; a `noredzone` attribute would be lost by inlining at link time.
  auto* code = llvm::InlineAsm::get(type, text, std::string(convention.registers) + kFlags,
                                    /*hasSideEffects=*/true, /*isAlignStack=*/true);
  llvm::CallInst* call = builder.CreateCall(type, code, inputs);
  call->setDoesNotThrow();
  return call;
}

ThunkEntry HookCode::call_enter(llvm::IRBuilder<>& builder, const Descriptor& descriptor) const {
  const Convention convention = is_64_bit_ ? Convention{2, "={r11},={r10},{r11},~{rax},"}
                                           : Convention{3, "={ecx},={eax},={edx},{ecx},r,"};
  llvm::Value* outputs = call_thunk(builder, abi::kEnterSymbol, convention, {descriptor.global});
  ThunkEntry entry{.token = builder.CreateExtractValue(outputs, 0), .start = {}};
  for (unsigned word = 0; word < start_words(); ++word) {
    entry.start.push_back(builder.CreateExtractValue(outputs, 1 + word));
  }
  return entry;
}

void HookCode::call_exit(llvm::IRBuilder<>& builder, const Descriptor& descriptor,
                         const ThunkEntry& entry) const {
  const Convention convention =
      is_64_bit_
          ? Convention{3, "={rdi},={rsi},={r10},{rdi},{rsi},{r10},~{rcx},~{r8},~{r9},~{r11},"}
          : Convention{3, "={ecx},={eax},={edx},{ecx},{edi},{eax},{edx},r,"};
  std::vector<llvm::Value*> inputs{entry.token, descriptor.global};
  inputs.insert(inputs.end(), entry.start.begin(), entry.start.end());
  call_thunk(builder, abi::kExitSymbol, convention, inputs);
}

void HookCode::call_resume(llvm::IRBuilder<>& builder, const Descriptor& descriptor,
                           llvm::Value* token) const {
  const Convention convention =
      is_64_bit_ ? Convention{2, "={rdi},={rsi},{rdi},{rsi},~{rcx},~{r8},~{r9},~{r10},~{r11},"}
                 : Convention{3, "={ecx},={eax},={edx},{ecx},{edi},r,"};
  call_thunk(builder, abi::kResumeSymbol, convention, {token, descriptor.global});
}

void HookCode::call_leaving(llvm::IRBuilder<>& builder, format::Ending ending,
                            llvm::Value* status) const {
  const llvm::FunctionCallee leaving = module_.getOrInsertFunction(
      abi::kLeavingSymbol, builder.getVoidTy(), builder.getInt32Ty(), builder.getInt32Ty());
  builder.CreateCall(leaving, {builder.getInt32(static_cast<uint32_t>(ending)), status})
      ->setDoesNotThrow();
}

}  // namespace callcap::plugin
