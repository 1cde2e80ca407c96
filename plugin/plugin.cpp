// Puts the passes into the pipeline. loader.cpp calls this.
#include <llvm/Passes/PassBuilder.h>

#include "plugin/base/llvm_compat.h"
#include "plugin/choose/select.h"
#include "plugin/hooks/coroutines.h"
#include "plugin/hooks/hook.h"

namespace {

using callcap::plugin::CoroutinePass;
using callcap::plugin::HookPass;
using callcap::plugin::ReleasePass;
using callcap::plugin::SelectPass;

std::string flag_for(llvm::OptimizationLevel level) {
  if (level == llvm::OptimizationLevel::Os) return "-Os";
  return level == llvm::OptimizationLevel::Oz ? "-Oz"
                                              : "-O" + std::to_string(level.getSpeedupLevel());
}

void register_passes(llvm::PassBuilder& builder) {
  builder.registerPipelineStartEPCallback([](llvm::ModulePassManager& passes, auto... /*level*/) {
    passes.addPass(SelectPass());
    passes.addPass(CoroutinePass());
  });
  builder.registerScalarOptimizerLateEPCallback(
      [](llvm::FunctionPassManager& passes, auto /*level*/) { passes.addPass(ReleasePass()); });
  // This point runs once in every compile, with or without LTO; linkers load no plugin reliably.
  builder.registerOptimizerLastEPCallback(
      [](llvm::ModulePassManager& passes, llvm::OptimizationLevel level, auto... /*phase*/) {
        passes.addPass(HookPass(flag_for(level)));
      });
  builder.registerPipelineParsingCallback(
      [](llvm::StringRef name, llvm::ModulePassManager& passes, auto /*nested*/) {
        if (name == "callcap-select") passes.addPass(SelectPass());
        if (name == "callcap-hook") passes.addPass(HookPass("-O0"));
        return name == "callcap-select" || name == "callcap-hook";
      });
}

}  // namespace

extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo callcap_pass_info() {
  return {LLVM_PLUGIN_API_VERSION, "callcap", CALLCAP_VERSION, register_passes};
}
