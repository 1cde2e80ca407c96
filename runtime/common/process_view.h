// A process file as another process sees it: at another address, and not to be trusted.
#pragma once

#include <cstddef>
#include <cstdint>

#include "format/recording.h"

namespace callcap {

class ProcessView {
 public:
  ProcessView() = default;
  ProcessView(format::Process* header, size_t size) : header_(header), size_(size) {}

  [[nodiscard]] format::Process* header() const { return header_; }

  // The record at one of the process's addresses, or null if none of that kind is there.
  template <class T>
  [[nodiscard]] T* record_at(uint64_t address) const {
    const uint64_t offset = address - header_->base.address();
    if (offset % alignof(T) != 0 || offset > size_ || size_ - offset < sizeof(T)) return nullptr;
    auto* found = reinterpret_cast<T*>(reinterpret_cast<char*>(header_) + offset);
    return found->record.kind == T::kKind ? found : nullptr;
  }

  template <class Visitor>
  void for_each_thread(Visitor visit) const {
    auto* thread = record_at<format::Thread>(newest_thread());
    while (thread != nullptr) {
      visit(*thread);
      auto* older = record_at<format::Thread>(thread->older.address());
      thread = older < thread ? older : nullptr;  // Addresses fall, so a bad file cannot loop.
    }
  }

 protected:
  [[nodiscard]] uint64_t newest_thread() const {
    return newest_mapped_thread_ != 0 ? newest_mapped_thread_ : header_->newest_thread.address();
  }

  uint64_t newest_mapped_thread_ = 0;  // The process may since have added one beyond our mapping.
  format::Process* header_ = nullptr;
  size_t size_ = 0;
};

// Maps the used part of another process's file. header() is null if that fails.
class MappedProcess : public ProcessView {
 public:
  enum class Access : uint8_t { kRead, kReadWrite };

  MappedProcess(const char* path, Access access);
  MappedProcess(const MappedProcess&) = delete;
  MappedProcess& operator=(const MappedProcess&) = delete;
  ~MappedProcess();

  // Takes in what the process has added since.
  void extend();
};

}  // namespace callcap
