// Sums one process's kernel samples in its file of samples, with all the names that they need.
#pragma once

#include <map>

#include "tools/binaries/places.h"
#include "tools/sampler/sample_file.h"

namespace callcap::sampler {

class KernelRecords;

// What was known of a thread when its sample was read.
struct Destination {
  std::shared_ptr<KernelRecords> records;  // Keeps its process, even if that has ended.
  uint64_t thread = 0;                     // These two are addresses. 0 if it has no record.
  uint64_t node = 0;
  uint32_t key = 0;  // Of the function with hooks that this node is in. 0 if there is none.
  uint32_t phase = 0;
  uint32_t call = 0;  // The external call that the cursor showed, if any.
};

class KernelRecords {
 public:
  using NameCall = std::function<binaries::LibraryFunction(uint64_t node, uint32_t call)>;

  KernelRecords(SampleFile& file, NameCall name_call)
      : file_(file), name_call_(std::move(name_call)) {}

  // `kernel_function` is there for a sample in the kernel, and empty if it has no name.
  void add(const Destination& destination, const binaries::Place& place, uint64_t weight_ns,
           std::optional<std::string_view> kernel_function);

 private:
  format::Slot text(std::string_view text);
  format::Slot line(const std::vector<binaries::SourceFrame>& frames);
  void note_shared_code(const binaries::Routine& function);

  // The record that has these same bytes, added if there is none.
  template <class T>
  format::Slot find_or_add(const T& record);

  SampleFile& file_;
  NameCall name_call_;
  std::map<std::string, format::Slot, std::less<>> texts_;
  std::unordered_map<std::string, format::Slot> records_;
};

}  // namespace callcap::sampler
