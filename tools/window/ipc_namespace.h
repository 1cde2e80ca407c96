// The shared memory of one container, or of the host.
#pragma once

#include <memory>
#include <vector>

#include "common/recording/shared/segments.h"

namespace callcap::window {

// A segment that this process has attached.
class Attachment {
 public:
  Attachment(void* address, size_t size) : address_(address), size_(size) {}
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  ~Attachment() { sys::unmap(address_, size_); }

  template <class T>
  [[nodiscard]] T& as() const {
    return *static_cast<T*>(address_);
  }
  [[nodiscard]] size_t size() const { return size_; }

 private:
  void* address_;
  size_t size_;
};

class IpcNamespace {
 public:
  // 0 if it cannot be seen.
  static uint64_t number_of(uint32_t pid);
  // Makes this process able to enter that one's, if that is a container of our own user. It must
  // not have started a thread.
  static void prepare_for(uint32_t pid);

  explicit IpcNamespace(uint32_t pid);

  // False if this process is not allowed to. The rest do so by themselves.
  bool enter();
  std::vector<Segment> list();
  // Null if it is gone, or another user's.
  std::unique_ptr<Attachment> attach(const Segment& segment);
  void remove(const Segment& segment);

  // As in format::Request. It is made at the first call. Throws Failure.
  uint32_t witness();
  bool is_wanted_by_another(uint32_t witness);
  void drop_witness() { witness_segment_.reset(); }

 private:
  uint64_t number_;
  sys::File file_;
  uint32_t witness_ = 0;
  std::unique_ptr<Attachment> witness_segment_;
};

}  // namespace callcap::window
