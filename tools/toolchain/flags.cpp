#include "toolchain/flags.h"

#include "plugin/options.h"
#include "support/failure.h"
#include "support/strings.h"

namespace callcap::toolchain {
namespace {

// Builds pass one set of flags to every step, often with -Werror.
Arguments allowed_to_go_unused(Arguments flags) {
  flags.insert(flags.begin(), "--start-no-unused-arguments");
  flags.emplace_back("--end-no-unused-arguments");
  return flags;
}

plugin::Options read_options(const Arguments& arguments) {
  plugin::Options options;
  for (const std::string& argument : arguments) {
    const std::string name = argument.substr(0, argument.find('='));
    const std::string value(trimmed(argument.substr(std::min(name.size() + 1, argument.size()))));
    if (name != "--callcap-keep") {
      throw Failure("unknown option {}; the compile option is --callcap-keep=auto|none|all|GLOB",
                    name);
    }
    if (value.empty()) throw Failure("{0} needs a value; write {0}=VALUE", name);
    const std::string word = lowercase(value);
    if (word == "auto" || word == "none" || word == "all") {
      options.keep = word;
    } else {
      options.keep_globs.push_back(value);
    }
  }
  return options;
}

}  // namespace

Arguments compile_flags(const Invocation& invocation) {
  const std::string options = plugin::encode(read_options(invocation.callcap_arguments));
  return allowed_to_go_unused({"-fpass-plugin=" + plugin_path().string(),
                               // See plugin/select.cpp.
                               "-Xclang", "-finstrument-function-entry-bare", "-Xclang",
                               "-default-function-attr", "-Xclang",
                               fmt::format("{}={}", plugin::kOptionsAttribute, options),
                               // Last, because the prefix may hold other packages' headers too.
                               "-idirafter", include_directory().string()});
}

Arguments link_flags(const Invocation& invocation) {
  const std::string directory = runtime_directory(invocation.architecture).string();
  Arguments flags{"-L" + directory, "-lcallcap_start", "-lcallcap"};
  if (!invocation.is_static)
    flags.insert(flags.end(), {"-Xlinker", "-rpath", "-Xlinker", directory});
  return allowed_to_go_unused(std::move(flags));
}

}  // namespace callcap::toolchain
