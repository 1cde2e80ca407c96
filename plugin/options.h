// Compile options reach the plugin as a function attribute, which `callcap flags` has Clang put on
// every function. Unlike -mllvm options it needs no second load of the plugin and does not trouble
// assembly files, and unlike the environment it is seen by compiler caches.
#pragma once

#include <cctype>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

namespace callcap::plugin {

inline constexpr const char* kOptionsAttribute = "callcap-options";

// Globs are on qualified names.
struct Options {
  std::string keep = "auto";  // Or "none" or "all".
  std::vector<std::string> keep_globs;

  // Gives `visit` the key and the values of each option that is a list.
  template <class Self, class Visit>
  static void for_each_list(Self& options, Visit visit) {
    visit("keep-glob", options.keep_globs);
  }
};

// "keep:auto,keep-glob:parse@2a". With such escapes the flag passes through any shell unquoted.
inline std::string encode(const Options& options) {
  std::string text = "keep:" + options.keep;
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
    Options::for_each_list(options, [&](const char* list_key, std::vector<std::string>& values) {
      if (key == list_key) values.push_back(value);
    });
  }
  return options;
}

}  // namespace callcap::plugin
