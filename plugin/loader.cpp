// The file that -fpass-plugin names. It uses nothing of LLVM, so it loads into any Clang and can
// say when that is the wrong one; the pass itself would crash there, or fail on some mangled
// symbol.
#include <dlfcn.h>
#include <llvm/Config/llvm-config.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

namespace {

// As llvm::PassPluginLibraryInfo, which has grown a field.
struct PluginInfo {
  uint32_t api_version;
  const void* fields[LLVM_VERSION_MAJOR >= 22 ? 4 : 3];
};

// 0 if there is no telling.
unsigned host_version() {
  unsigned parts[3] = {};
  using GetVersion = void(unsigned*, unsigned*, unsigned*);
  if (auto* get_version = reinterpret_cast<GetVersion*>(dlsym(RTLD_DEFAULT, "LLVMGetVersion"))) {
    get_version(&parts[0], &parts[1], &parts[2]);
    return parts[0];
  }
  // Before LLVM 16, only the library's name says.
  Dl_info library{};
  dladdr(dlsym(RTLD_DEFAULT, "LLVMContextCreate"), &library);
  const char* name =
      library.dli_fname != nullptr ? std::strstr(library.dli_fname, "libLLVM-") : nullptr;
  return name != nullptr ? std::strtoul(name + std::strlen("libLLVM-"), nullptr, 10) : 0;
}

[[noreturn]] void fail(const std::string& cause) {
  std::fprintf(stderr,
               "callcap: error: this plugin is for Clang %d, %s; compile with clang-%d or `callcap "
               "cc`, or build callcap for that Clang\n",
               LLVM_VERSION_MAJOR, cause.c_str(), LLVM_VERSION_MAJOR);
  std::exit(1);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] PluginInfo llvmGetPassPluginInfo() {
  const unsigned host = host_version();
  if (host != 0 && host != LLVM_VERSION_MAJOR)
    fail("but was loaded into Clang " + std::to_string(host));
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(host_version), &own);
  const std::string path = own.dli_fname;
  void* pass = dlopen((path.substr(0, path.rfind('/') + 1) + "callcap-pass.so").c_str(), RTLD_NOW);
  if (pass == nullptr) fail(std::string("and did not load: ") + dlerror());
  return reinterpret_cast<PluginInfo (*)()>(dlsym(pass, "callcap_pass_info"))();
}
