// A function's name as a tree of parts, most of which stay hidden until they tell two names apart.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/symbols/demangle.h"
#include "tools/model/functions.h"

namespace callcap {

struct NamePart {
  // Of hidden parts at one place in a name, the earlier kind is restored first.
  enum class Kind : uint8_t {
    kText,
    kArguments,  // Its children are each a kArgument.
    kScope,
    kOrdinal,
    kArgument,
    kParameters,
    kQualifiers,
    kAbiTag,
    kVariant,
    kFile,
    kDirectory,
  };

  Kind kind = Kind::kText;
  std::string text;  // Comes after the children.
  std::vector<NamePart> children;
  bool restored = false;
};

using NameParts = std::vector<NamePart>;

NameParts split_name(const Demangled& name, const Function& function);

// What tells apart functions whose demangled names are the same.
void append_origin(NameParts& parts, const Demangled& name, const Function& function);

}  // namespace callcap
