// Compile options reach the plugin as a function attribute, which `callcap flags` has Clang put on
// every function. Unlike -mllvm options it needs no second load of the plugin and does not trouble
// assembly files, and unlike the environment it is seen by compiler caches.
#pragma once

#include <strings.h>
#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

namespace callcap::plugin {

inline constexpr const char* kOptionsAttribute = "callcap-options";
// Flang and lld take no such flag. For them, this names a file with the same text.
inline constexpr const char* kOptionsFileVariable = "CALLCAP_PLUGIN_OPTIONS";

// Globs are on qualified names.
struct Options {
  std::string keep = "auto";  // Or "none" or "all".
  std::vector<std::string> keep_globs;
  std::vector<std::string> excluded;
  std::vector<std::string> excluded_files;
  bool parameters = false;
  bool lines = false;
  bool standby = false;

  // Gives `visit` the key and the values of each option that is a list.
  template <class Self, class Visit>
  static void for_each_list(Self& options, Visit visit) {
    visit("keep-glob", options.keep_globs);
    visit("exclude", options.excluded);
    visit("exclude-file", options.excluded_files);
  }
};

// An exclusion file has a glob on each line, after "file:" if it is for source files.
inline void add_exclusions(std::string text, Options& options) {
  std::replace(text.begin(), text.end(), '\r', '\n');
  const auto strip = [](std::string& line) {
    line.erase(0, line.find_first_not_of(" \t"));
    line.erase(line.find_last_not_of(" \t") + 1);
  };
  std::istringstream lines(text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text);
  for (std::string line; std::getline(lines, line);) {
    line.erase(std::min(line.starts_with('#') ? 0 : std::min(line.find(" #"), line.find("\t#")),
                        line.size()));
    strip(line);
    const bool is_file = strncasecmp(line.c_str(), "file:", 5) == 0 && line[5] != ':';
    if (is_file) strip(line.erase(0, 5));
    if (!line.empty()) (is_file ? options.excluded_files : options.excluded).push_back(line);
  }
}

// "keep:auto,keep-glob:parse@2a". With such escapes the flag passes through any shell unquoted.
inline std::string encode(const Options& options) {
  std::string text = "keep:" + options.keep + (options.parameters ? ",parameters:1" : "") +
                     (options.lines ? ",lines:1" : "") + (options.standby ? ",standby:1" : "");
  Options::for_each_list(options, [&](const char* key, const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      text += std::string(",") + key + ":";
      for (const unsigned char c : value) {
        constexpr const char* kDigits = "0123456789abcdef";
        const bool plain = std::isalnum(c) != 0 || c == '_' || c == ':' || c == '.' || c == '/';
        text += plain ? std::string(1, static_cast<char>(c))
                      : std::string{'@', kDigits[c / 16], kDigits[c % 16]};
      }
    }
  });
  return text;
}

inline Options decode(const std::string& text) {
  Options options;
  std::istringstream items(text);
  for (std::string key, value; std::getline(items, key, ':') && std::getline(items, value, ',');) {
    for (size_t at = 0; (at = value.find('@', at)) != std::string::npos; ++at) {
      const long code = std::strtol(value.substr(at + 1, 2).c_str(), nullptr, 16);
      value.replace(at, 3, 1, static_cast<char>(code));
    }
    if (key == "keep") options.keep = value;
    if (key == "parameters") options.parameters = true;
    if (key == "lines") options.lines = true;
    if (key == "standby") options.standby = true;
    if (key == "exclusions") add_exclusions(value, options);
    Options::for_each_list(options, [&](const char* list_key, std::vector<std::string>& values) {
      if (key == list_key) values.push_back(value);
    });
  }
  return options;
}

}  // namespace callcap::plugin
