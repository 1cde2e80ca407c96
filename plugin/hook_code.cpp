#include "plugin/hook_code.h"

#include <llvm/IR/InlineAsm.h>

#include "format/hook_abi.h"
#include "plugin/instructions.h"
#include "plugin/llvm_compat.h"

namespace callcap::plugin {
namespace {

constexpr const char* kFlags = "~{dirflag},~{fpsr},~{flags}";

// $0 token, $1 the callee's handle, $2 thread, then the label. The registers give the sizes.
constexpr const char* kEnter = R"(mov <handle>($2), $0
cmpl $$<key>, <cell>($0)
jne ${3:l}
mov <cell>+<callee>($0), $1
<count>
mov $1, <handle>($2))";

constexpr const char* kCount64 = "incq <cell>+<calls>($0)";
constexpr const char* kCount32 = "addl $$1, <cell>+<calls>($0)\nadcl $$0, <cell>+<calls>+4($0)";

// $0 thread, $1 token, then the label.
constexpr const char* kExit = R"(cmp $0, <owner>($1)
jne ${2:l}
mov $1, <handle>($0))";

std::string fill_in(std::string text, uint64_t id = 0, const char* count = "") {
  using std::to_string;
  const std::pair<std::string, std::string> fields[] = {
      {"<count>", count},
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

std::string call_64(const std::string& thunk) { return "call *" + thunk + "@GOTPCREL(%rip)"; }

}  // namespace

HookCode::HookCode(llvm::Function& function, ThreadPointer& thread, bool is_frameless)
    : module_(*function.getParent()),
      thread_(thread),
      word_(thread.word_type()),
      is_64_bit_(word_->getBitWidth() == 64),
      is_frameless_(is_frameless) {
  if (!is_frameless) return;
  // A thunk's call would overwrite the red zone, also that of a function which inlined this one.
  function.addFnAttr(llvm::Attribute::NoRedZone);
  function.addFnAttr(llvm::Attribute::NoInline);
}

llvm::Type* HookCode::words(unsigned count) const {
  if (count == 0) return llvm::Type::getVoidTy(module_.getContext());
  if (count == 1) return word_;
  return llvm::StructType::get(module_.getContext(), std::vector<llvm::Type*>(count, word_));
}

Entry HookCode::fast_enter(llvm::IRBuilder<>& builder, uint64_t id, llvm::BasicBlock* hit,
                           llvm::BasicBlock* miss) const {
  llvm::Value* thread = thread_.load(builder);
  llvm::Value* outputs = compat::create_asm_goto(
      builder, words(2), fill_in(kEnter, id, is_64_bit_ ? kCount64 : kCount32), "=&r,=&r,r,",
      kFlags, {thread}, hit, miss);
  return {.token = llvm::IRBuilder<>(hit).CreateExtractValue(outputs, 0),
          .thread = thread,
          .start = nullptr};
}

void HookCode::fast_exit(llvm::IRBuilder<>& builder, llvm::Value* token, llvm::BasicBlock* done,
                         llvm::BasicBlock* needs_thunk) const {
  compat::create_asm_goto(builder, words(0), fill_in(kExit), "r,r,", kFlags,
                          {thread_.load(builder), token}, done, needs_thunk);
}

// The word's low byte is the call's number, so a shorter store ends the call.
void HookCode::note_external_call(llvm::IRBuilder<>& builder, uint32_t word) const {
  const std::string store = (word != 0 ? "movl $$" : "movb $$") + std::to_string(word) + ", " +
                            std::to_string(abi::kThreadExternalCall) + "($0)";
  auto* type = llvm::FunctionType::get(builder.getVoidTy(), {word_}, false);
  llvm::CallInst* call =
      builder.CreateCall(llvm::InlineAsm::get(type, store, "r", true), {thread_.load(builder)});
  call->setDoesNotThrow();
  thread_.note_harmless(call);
}

// runtime/arch describes each thunk's registers.
llvm::Value* HookCode::call_thunk(llvm::IRBuilder<>& builder, const Convention& convention,
                                  llvm::ArrayRef<llvm::Value*> inputs) const {
  std::vector<llvm::Type*> types;
  types.reserve(inputs.size());
  for (const llvm::Value* input : inputs) types.push_back(input->getType());
  auto* type = llvm::FunctionType::get(words(convention.outputs), types, false);
  // Stack-aligning assembly turns off the red zone, which the call would overwrite, in whatever
  // function it ends up; but it costs a leaf function a frame. i386 has no red zone.
  auto* code =
      llvm::InlineAsm::get(type, convention.code, std::string(convention.registers) + kFlags,
                           /*hasSideEffects=*/true, /*isAlignStack=*/is_64_bit_ && !is_frameless_);
  llvm::CallInst* call = builder.CreateCall(type, code, inputs);
  call->setDoesNotThrow();
  return call;
}

llvm::Value* HookCode::call_thunk_32(llvm::IRBuilder<>& builder, const std::string& symbol,
                                     const Descriptor& descriptor, const Entry& entry) const {
  const auto store = [&](llvm::Value* word, unsigned index) {
    hide_from_sanitizers(
        builder.CreateStore(word, builder.CreateConstGEP1_32(word_, entry.start, index), true));
  };
  if (entry.token != nullptr) store(entry.token, 0);
  store(builder.CreatePtrToInt(descriptor.global, word_), 3);
  llvm::Constant* pointer = module_.getOrInsertGlobal(symbol + abi::kThunkPointerSuffix, word_);
  return call_thunk(builder, {1, "={ecx},{ecx},r,~{memory},", "call *$2"},
                    {entry.start, hide_from_sanitizers(builder.CreateLoad(word_, pointer, true))});
}

// In the frame the start time costs an untimed call no register.
Entry HookCode::call_enter(llvm::IRBuilder<>& builder, const Descriptor& descriptor) const {
  Entry entry;
  if (!is_frameless_) {
    entry.start = llvm::IRBuilder<>(&builder.GetInsertBlock()->getParent()->getEntryBlock().front())
                      .CreateAlloca(word_, builder.getInt32(is_64_bit_ ? 1 : 4), "callcap.start");
  }
  if (!is_64_bit_) {
    entry.token = call_thunk_32(builder, abi::kEnterSymbol, descriptor, entry);
    return entry;
  }
  // The thread leaves rax, which the function will want for its result.
  llvm::Value* outputs = call_thunk(
      builder,
      {3, "={r11},={r10},=r,{r11},~{rax},", call_64(abi::kEnterSymbol) + "\nmovq %rax, $2"},
      {descriptor.global});
  entry.token = builder.CreateExtractValue(outputs, 0);
  entry.thread = builder.CreateExtractValue(outputs, 2);
  llvm::Value* start = builder.CreateExtractValue(outputs, 1);
  if (is_frameless_) {
    entry.start = start;
  } else {
    hide_from_sanitizers(builder.CreateStore(start, entry.start, true));
  }
  return entry;
}

void HookCode::call_exit(llvm::IRBuilder<>& builder, const Descriptor& descriptor,
                         const Entry& entry) const {
  if (!is_64_bit_) {
    call_thunk_32(builder, abi::kExitSymbol, descriptor, entry);
    return;
  }
  llvm::Value* start = is_frameless_
                           ? entry.start
                           : hide_from_sanitizers(builder.CreateLoad(word_, entry.start, true));
  call_thunk(builder,
             {3, "={rdi},={rsi},={r10},{rdi},{rsi},{r10},~{rcx},~{r8},~{r9},~{r11},",
              call_64(abi::kExitSymbol)},
             {entry.token, descriptor.global, start});
}

void HookCode::call_resume(llvm::IRBuilder<>& builder, const Descriptor& descriptor,
                           const Entry& entry) const {
  if (!is_64_bit_) {
    call_thunk_32(builder, abi::kResumeSymbol, descriptor, entry);
    return;
  }
  call_thunk(builder,
             {2, "={rdi},={rsi},{rdi},{rsi},~{rcx},~{r8},~{r9},~{r10},~{r11},",
              call_64(abi::kResumeSymbol)},
             {entry.token, descriptor.global});
}

void HookCode::call_leaving(llvm::IRBuilder<>& builder, format::Ending ending,
                            llvm::Value* status) const {
  const llvm::FunctionCallee leaving = module_.getOrInsertFunction(
      abi::kLeavingSymbol, builder.getVoidTy(), builder.getInt32Ty(), builder.getInt32Ty());
  builder.CreateCall(leaving, {builder.getInt32(static_cast<uint32_t>(ending)), status})
      ->setDoesNotThrow();
}

}  // namespace callcap::plugin
