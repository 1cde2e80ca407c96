// LLVM's streaming JSON writer on a standard stream.
#pragma once

#include <llvm/Support/JSON.h>
#include <llvm/Support/raw_os_ostream.h>

#include <cmath>
#include <functional>
#include <ostream>
#include <string>
#include <vector>

namespace callcap::exports {

class JsonWriter : private llvm::raw_os_ostream, public llvm::json::OStream {
 public:
  explicit JsonWriter(std::ostream& out)
      : raw_os_ostream(out), OStream(static_cast<llvm::raw_ostream&>(*this)) {}

  // JSON must be UTF-8, which a program's strings need not be.
  void text(const std::string& any) {
    value(llvm::json::isUTF8(any) ? any : llvm::json::fixUTF8(any));
  }

  void text(llvm::StringRef key, const std::string& any) {
    attributeBegin(key);
    text(any);
    attributeEnd();
  }

  template <class Items, class TextOf = std::identity>
  void texts(llvm::StringRef key, const Items& all, TextOf text_of = {}) {
    attributeArray(key, [&] {
      for (const auto& one : all) text(std::invoke(text_of, one));
    });
  }

  void number(llvm::StringRef key, uint64_t count) { attribute(key, static_cast<int64_t>(count)); }

  // JSON has no infinity and no NaN.
  void real(llvm::StringRef key, double number) {
    attribute(key, std::isfinite(number) ? llvm::json::Value(number) : nullptr);
  }

  // An array with an object for each item.
  template <class Items, class Write>
  void objects(llvm::StringRef key, const Items& items, Write write_fields) {
    attributeArray(key, [&] {
      for (const auto& item : items) object([&] { write_fields(item); });
    });
  }
};

}  // namespace callcap::exports
