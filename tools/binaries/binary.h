// What a file of machine code says about an address in it: the function, its line and its caller.
#pragma once

#include "tools/binaries/arch/arch.h"
#include "tools/binaries/debug_lines.h"

namespace callcap::binaries {

// A function of the machine code.
struct Routine {
  uint64_t begin = 0;
  std::string name;  // Its address if it has no symbol. Empty for a stub of the PLT.
  // The first is its own. Any others are those of functions that the linker has inlined.
  std::vector<EntryHook> hooks{};

  [[nodiscard]] bool is_in_hook(uint64_t address) const;
};

// How to get from a frame to its caller's. The offsets are from the caller's stack pointer.
struct FrameRule {
  bool is_by_frame_pointer = false;
  int64_t size = 0;                         // From that register, or else from the stack pointer.
  std::optional<int64_t> return_address{};  // None if it is still in its register.
  std::optional<int64_t> frame_pointer{};
};

class Binary {
 public:
  // `root` leads to the root directory of a process in which the file is called `path`.
  Binary(std::unique_ptr<ElfFile> file, std::string root, std::string path);
  Binary(const Binary&) = delete;
  Binary& operator=(const Binary&) = delete;
  ~Binary() { dwarf_cfi_end(unwind_tables_); }

  [[nodiscard]] const ElfFile& file() const { return *file_; }
  // Empty for a program.
  [[nodiscard]] const std::string& library() const { return library_; }

  const Routine& routine_at(uint64_t address);
  const std::vector<SourceFrame>& lines_at(uint64_t address);
  const std::optional<FrameRule>& rule_at(uint64_t address);

  // The symbol that the instruction before this address calls, or "" for a call through a pointer.
  // None if it is no call.
  const std::optional<std::string>& callee_before(uint64_t address);
  // None if it does not export that symbol.
  std::optional<uint64_t> address_of_export(std::string_view symbol);

 private:
  struct Start {
    uint64_t address = 0;
    uint64_t size = 0;
    std::string_view symbol{};
    bool is_stub = false;
  };

  const ElfFile& debug_file();
  const std::vector<Start>& starts();
  void add_starts_of_unwind_tables();
  std::string_view symbol_in_slot(uint64_t slot);
  std::string_view symbol_at(uint64_t address);

  std::unique_ptr<ElfFile> file_;
  std::string root_;
  std::string path_;
  std::string library_;
  std::optional<std::unique_ptr<ElfFile>> debug_file_;  // All from here on is made when needed.
  std::vector<Start> starts_;
  std::optional<std::unordered_map<uint64_t, std::string_view>> slots_;
  uint64_t got_ = 0;
  std::optional<std::unordered_map<std::string_view, uint64_t>> exports_;
  std::optional<DebugLines> lines_;
  Dwarf_CFI* unwind_tables_ = nullptr;
  std::unordered_map<uint64_t, Routine> routines_;
  std::unordered_map<uint64_t, std::optional<FrameRule>> rules_;
  std::unordered_map<uint64_t, std::optional<std::string>> callees_;
};

}  // namespace callcap::binaries
