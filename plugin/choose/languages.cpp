#include "plugin/choose/languages.h"

#include <llvm/Support/Regex.h>

#include <fstream>

#include "plugin/base/command_line.h"
#include "plugin/base/instructions.h"
#include "plugin/base/llvm_compat.h"
#include "plugin/base/names.h"

namespace callcap::plugin {
namespace {

constexpr const char* kPassesOn = "callcap-passes-on";
constexpr const char* kMainProgram = "callcap-main-program";

// Empty if it has none, or one for each branch of the preprocessor.
std::string name_of_main_program(const std::string& path) {
  static const llvm::Regex kStatement("^[ \t]*program[ \t]+([a-z][a-z0-9_]*)[ \t\r]*([!;].*)?$",
                                      llvm::Regex::IgnoreCase);
  std::ifstream source(path);
  llvm::SmallVector<llvm::StringRef> match;
  std::vector<std::string> names;
  for (std::string line; std::getline(source, line);) {
    if (kStatement.match(line, &match)) names.push_back(match[1].lower());
  }
  return names.size() == 1 ? names.front() : "";
}

// Flang tells the module neither its source file nor the name of its main program.
void name_fortran_source(llvm::Module& module) {
  if (module.getSourceFileName() != "FIRModule" || compiler_arguments().empty()) return;
  const std::string& path = compiler_arguments().back();
  // With Ninja, CMake compiles a copy that has this after the source's name.
  module.setSourceFileName(path.substr(0, path.rfind("-pp.")));
  llvm::Function* program = module.getFunction("_QQmain");
  const std::string name = program != nullptr ? name_of_main_program(path) : "";
  if (name.empty()) return;
  program->setName("_QP" + name);
  program->addFnAttr(kMainProgram);
}

// Rust's standard library has this function around the program's own part of each thread.
void keep_start_of_thread(llvm::Function& function) {
  if (!function.getName().contains("___rust_begin_short_backtrace") &&
      !function.hasFnAttribute(kPassesOn))
    return;
  for (llvm::CallBase* call : calls_in(function, calls_function)) {
    llvm::Function* callee = callee_of(*call);
    if (callee == nullptr || !callee->getName().contains("9call_once")) {
      call->setIsNoInline();
    } else if (!callee->hasFnAttribute(kPassesOn)) {
      callee->addFnAttr(kPassesOn);
      keep_start_of_thread(*callee);
    }
  }
}

}  // namespace

void adapt_to_language(llvm::Module& module) {
  name_fortran_source(module);
  for (llvm::Function& function : module) keep_start_of_thread(function);
}

bool is_plumbing(const llvm::Function& function) {
  static const llvm::Regex kInRust(
      "^(__rustc::|std::(rt::lang_start|sys::backtrace::__rust_|thread::[^<]*spawn_unchecked|"
      "panicking::[a-z_]*::do_ca|sys::thread::.*::thread_start$)|"
      "core::panic::unwind_safe::AssertUnwindSafe<std::thread::)");
  if (function.hasFnAttribute(kPassesOn) || function.getName() == "__rust_try") return true;
  if (function.getName() != "main")
    return compat::starts_with(function.getName(), "_R") && kInRust.match(qualified_name(function));
  const llvm::Module& module = *function.getParent();
  return llvm::any_of(module, [](const llvm::Function& other) {
    return other.hasFnAttribute(kMainProgram) || other.getName() == "_QQmain" ||
           other.getName().contains("3std2rt10lang_start");
  });
}

}  // namespace callcap::plugin
