// What --callcap-lines has counted on one path.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace callcap {

struct Code;

// The counts of one compiled function, or of one inlined call in it. Only what ran is listed.
struct CodeCounts {
  struct Item {
    enum class Kind : uint8_t { kPosition, kCall, kScope };
    Kind kind;
    uint32_t index;            // In the code's list of that kind.
    int64_t count = 0;         // A position also counts as entered through what was inlined there.
    int64_t work = 0;          // A position's own.
    int64_t library_work = 0;  // Of a call of code without hooks. It is part of its position's.
  };

  std::shared_ptr<const Code> code;
  uint32_t scope = 0;
  std::vector<Item> items{};  // By kind, then index.
  bool was_running = false;   // A call stood at a place that its counters do not tell.
};

struct LineCounts {
  std::vector<CodeCounts> all;

  void add(const CodeCounts& counts);
  LineCounts& operator+=(const LineCounts& other) {
    for (const CodeCounts& counts : other.all) add(counts);
    return *this;
  }
};

}  // namespace callcap
