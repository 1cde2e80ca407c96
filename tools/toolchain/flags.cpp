#include "tools/toolchain/flags.h"

#include "common/support/checksum.h"
#include "common/support/failure.h"
#include "common/support/process.h"
#include "common/support/strings.h"
#include "plugin/options/options.h"

namespace callcap::toolchain {
namespace {

std::string read_exclusion_file(const std::string& path) try {
  const MappedFile file(path);
  std::string text(file.bytes().begin(), file.bytes().end());
  if (text.find('\0') != std::string::npos) throw Failure("is not UTF-8 text; save it as that");
  return text;
} catch (const Failure& failure) {
  throw Failure("the exclusion file {} {}", path, failure.what());
}

// Compiler caches see the flags, but not the plugin that they name.
uint32_t checksum_of_plugin() try {
  const MappedFile file(plugin_path().replace_filename("callcap-pass.so"));
  return checksum_of(file.bytes());
} catch (const Failure& failure) {
  throw Failure("the plugin in {} {}; install callcap again", plugin_path().parent_path().string(),
                failure.what());
}

plugin::Options read_options(const Arguments& arguments) {
  plugin::Options options;
  for (const std::string& argument : arguments) {
    const std::string name = argument.substr(0, argument.find('='));
    const std::string value(trimmed(argument.substr(std::min(name.size() + 1, argument.size()))));
    bool* flag = argument == "--callcap-params"    ? &options.parameters
                 : argument == "--callcap-lines"   ? &options.lines
                 : argument == "--callcap-standby" ? &options.standby
                                                   : nullptr;
    if (flag != nullptr) {
      *flag = true;
      continue;
    }
    const std::string word = lowercase(value);
    if (name == "--callcap-keep" && (word == "auto" || word == "none" || word == "all")) {
      options.keep = word;
    } else if (name == "--callcap-keep") {
      options.keep_globs.push_back(value);
    } else if (name == "--callcap-exclude") {
      options.excluded.push_back(value);
    } else if (name == "--callcap-exclude-file") {
      options.excluded_files.push_back(value);
    } else if (name != "--callcap-exclude-from") {
      throw Failure(
          "unknown option {}; the compile options are --callcap-keep, --callcap-exclude, "
          "--callcap-exclude-file, --callcap-exclude-from, --callcap-lines, --callcap-params and "
          "--callcap-standby",
          argument);
    } else if (!value.empty()) {
      plugin::add_exclusions(read_exclusion_file(value), options);
    }
    if (value.empty()) throw Failure("{0} needs a value; write {0}=VALUE", name);
  }
  return options;
}

std::string with_checksum(const plugin::Options& options) {
  return fmt::format("{},build:{:x}", plugin::encode(options), checksum_of_plugin());
}

}  // namespace

Arguments allowed_to_go_unused(Arguments flags) {
  flags.insert(flags.begin(), "--start-no-unused-arguments");
  flags.emplace_back("--end-no-unused-arguments");
  return flags;
}

std::string encoded_options(const Invocation& invocation) {
  return with_checksum(read_options(invocation.callcap_arguments));
}

void export_options(const std::string& encoded) {
  set_variable(plugin::kOptionsFileVariable, file_in_memory(encoded));
}

Arguments prepare_flang(const Invocation& invocation) {
  const plugin::Options chosen = read_options(invocation.callcap_arguments);
  export_options(with_checksum(chosen));
  Arguments flags{"-fpass-plugin=" + plugin_path().string()};
  // Flang would prefer ours to the user's.
  const bool has_own = std::ranges::any_of(invocation.words, [](const std::string& word) {
    return word.starts_with("-g") && word != "-g0";
  });
  if (chosen.lines && !has_own) flags.emplace_back("-gline-tables-only");
  return flags;
}

Arguments without_xlinker(const Arguments& flags) {
  Arguments joined;
  for (size_t index = 0; index < flags.size(); ++index)
    joined.push_back(flags[index] == "-Xlinker" ? "-Wl," + flags[++index] : flags[index]);
  return joined;
}

Arguments compile_flags(const Invocation& invocation, bool is_wrapper) {
  const plugin::Options chosen = read_options(invocation.callcap_arguments);
  constexpr size_t kLongestArgument = 130'000;  // The kernel's limit, less our own text.
  std::string attribute = fmt::format("{}={}", plugin::kOptionsAttribute, with_checksum(chosen));
  if (attribute.size() > kLongestArgument) {
    if (!is_wrapper)
      throw Failure(
          "the exclusions take over 128 KiB; replace some names by globs, or compile with `callcap "
          "cc`");
    attribute = "@" + file_in_memory(attribute);
  }
  Arguments flags{"-fpass-plugin=" + plugin_path().string(),
                  // See plugin/choose/select.cpp.
                  "-Xclang", "-finstrument-function-entry-bare", "-Xclang",
                  "-default-function-attr", "-Xclang", attribute,
                  // Last, because the prefix may hold other packages' headers too.
                  "-idirafter", include_directory().string()};
  // The last -g option wins, so ours must not follow the user's. A request for remarks makes Clang
  // keep the lines too, also after -g0.
  if (chosen.lines) flags.emplace_back("-Rpass-analysis=callcap-lines");
  if (chosen.lines && is_wrapper) flags.emplace_back("-gline-tables-only");
  // DataFlowSanitizer renames every function that it has not been told of.
  if (std::ranges::any_of(invocation.words, [](const std::string& word) {
        return word.starts_with("-fsanitize=") && word.find("dataflow") != std::string::npos;
      }))
    flags.push_back("-fsanitize-ignorelist=" +
                    plugin_path().replace_filename("dataflow_abi.txt").string());
  return allowed_to_go_unused(flags);
}

Arguments dependency_flags(const Invocation& invocation) {
  Arguments flags;
  for (const std::string& argument : invocation.callcap_arguments) {
    if (const auto file = exclusion_file_in(argument))
      flags.insert(flags.end(), {"-Xclang", "-fdepfile-entry=" + *file});
  }
  // A cache goes by the preprocessor's output, unless it can check every file that is named there.
  const bool writes_dependencies = std::ranges::any_of(
      invocation.words,
      [](const std::string& word) { return word.starts_with("-M") || word.starts_with("-Wp,-M"); });
  if (!flags.empty() && !writes_dependencies && std::ranges::count(invocation.words, "-E") != 0) {
    const std::string options = plugin::encode(read_options(invocation.callcap_arguments));
    flags.insert(flags.end(),
                 {"-include", file_in_memory(fmt::format("#line 1 \"<callcap exclusions {:x}>\"\n",
                                                         checksum_of(options)))});
  }
  return flags.empty() ? flags : allowed_to_go_unused(flags);
}

Arguments link_flags(const Link& link) {
  const std::string directory = runtime_directory(*link.architecture).string();
  if (!std::filesystem::exists(directory))
    throw Failure("this callcap has no runtime for {}; {}", link.architecture->name,
                  link.architecture->remedy);
  // CMake hands these libraries to other compilers' links, also of shared libraries, but no -rpath.
  if (link.is_probe_by_cmake && !link.is_static)
    return {"-L" + directory, "-lcallcap_start", "-lcallcap_by_path"};
  Arguments flags{"-L" + directory};
  if (link.is_program && !link.is_probe_by_cmake) flags.emplace_back("-l:callcap_program.o");
  flags.emplace_back("-lcallcap_start");
  if (link.is_static && link.own_libc.empty()) {
    flags.emplace_back("-l:libcallcap.a");
  } else if (link.is_static) {
    flags.emplace_back("-Wl,--push-state,-Bstatic");
    if (!link.has_open_group) flags.emplace_back("-Wl,--start-group");
    flags.emplace_back("-lcallcap");
    for (const std::string& library : link.own_libc)
      flags.insert(flags.end(), {"-Xlinker", library});
    flags.emplace_back("-Wl,--end-group,--pop-state");
  } else {
    if (link.wants_archives) flags.emplace_back("-Wl,--push-state,-Bdynamic");
    flags.emplace_back("-l:libcallcap.so.1");
    if (link.wants_archives) flags.emplace_back("-Wl,--pop-state");
    flags.insert(flags.end(), {"-Xlinker", "-rpath", "-Xlinker", directory});
  }
  return flags;
}

}  // namespace callcap::toolchain
