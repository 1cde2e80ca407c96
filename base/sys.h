// Raw system calls. Unlike libc's wrappers they leave errno and the vector registers alone, are no
// cancellation points and cannot be interposed. Failure is a negative error number.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>

#include "base/arch/arch.h"

namespace callcap::sys {

inline constexpr size_t kPageSize = 4096;

using Arguments = long[5];

// If set, it is asked before each call. The runtime refuses those that a seccomp filter forbids.
using CallCheck = bool (*)(long number, const Arguments&);
[[gnu::visibility("hidden")]] inline constinit CallCheck may_call = nullptr;

template <class T>
long as_word(T* pointer) {
  return reinterpret_cast<long>(pointer);
}
template <class T>
long as_word(T value) {
  return static_cast<long>(value);
}

template <class... Words>
long call(long number, Words... words) {
  const Arguments arguments = {as_word(words)...};
  if (may_call != nullptr && !may_call(number, arguments)) return -EPERM;
  return arch::system_call(number, arguments);
}

inline void* mapping_or_null(long result) {
  return result < 0 && result > -4096 ? nullptr : reinterpret_cast<void*>(result);
}

// Maps from the start of a file.
inline void* map(size_t size, int protection, int flags, int fd) {
  return mapping_or_null(call(arch::kMmapCall, 0, size, protection, flags, fd));
}

inline void* map_anonymous(size_t size) {
  return map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
}

// Read-only, in place of what is there.
inline void map_zeroes_at(const void* address, size_t size) {
  call(arch::kMmapCall, address, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
}

inline void unmap(const void* address, size_t size) { call(SYS_munmap, address, size); }

// Both are 0 if the call is forbidden.
inline uint32_t id_from(long result) { return result > 0 ? static_cast<uint32_t>(result) : 0; }
inline uint32_t pid() { return id_from(call(SYS_getpid)); }
inline uint32_t tid() { return id_from(call(SYS_gettid)); }

inline uint64_t soft_limit(int resource) {
  uint64_t limits[2] = {UINT64_MAX, UINT64_MAX};
  call(SYS_prlimit64, 0, resource, 0, limits);
  return limits[0];
}

// A descriptor that closes with its scope.
class File {
 public:
  File(const char* path, int flags, int permissions = 0600)
      : fd_(static_cast<int>(
            call(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_LARGEFILE, permissions))) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (fd_ >= 0) call(SYS_close, fd_);
  }

  [[nodiscard]] int fd() const { return fd_; }
  [[nodiscard]] int error() const { return fd_ < 0 ? -fd_ : 0; }
  long read(void* buffer, size_t size) const { return call(SYS_read, fd_, buffer, size); }
  long read_at_start(void* buffer, size_t size) const {
    return call(SYS_pread64, fd_, buffer, size, 0, 0);
  }
  [[nodiscard]] long size() const { return call(SYS_lseek, fd_, 0, SEEK_END); }
  [[nodiscard]] void* map_shared(size_t size) const {
    return map(size, PROT_READ | PROT_WRITE, MAP_SHARED, fd_);
  }
  // In place of what is there.
  bool map_at(const void* address, size_t size,
              int flags) const {  // NOLINT(modernize-use-nodiscard)
    return mapping_or_null(call(arch::kMmapCall, address, size, PROT_READ | PROT_WRITE,
                                flags | MAP_FIXED, fd_)) != nullptr;
  }

 private:
  int fd_;
};

// Reads the start of a small file as a C string, and returns its length.
template <size_t Size>
size_t read_text(const char* path, char (&buffer)[Size]) {
  const long count = File(path, O_RDONLY).read(buffer, Size - 1);
  const size_t length = count > 0 ? static_cast<size_t>(count) : 0;
  buffer[length] = '\0';
  return length;
}

// Has the file system set blocks aside for whole pages of a shared mapping that hold nothing yet,
// so that a full disk shows here and not as SIGBUS on a later store.
inline bool reserve_pages(char* begin, size_t size) {
  constexpr int kPopulateWrite = 23;
  const long result = call(SYS_madvise, begin, size, kPopulateWrite);
  // Under a seccomp filter that forbids asking, the pages get their blocks as they are used.
  if (result != -EINVAL) return result == 0 || result == -EPERM;
  // Before Linux 5.14: a store made by the kernel fails with EFAULT where ours would raise SIGBUS.
  for (char* page = begin; page < begin + size; page += kPageSize) {
    if (call(SYS_getcpu, page, 0, 0) == -EFAULT) return false;
    *reinterpret_cast<volatile uint32_t*>(page) = 0;
  }
  return true;
}

}  // namespace callcap::sys
