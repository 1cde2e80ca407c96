// Raw system calls. Unlike libc's wrappers they leave errno and the vector registers alone, are no
// cancellation points and cannot be interposed. Failure is a negative error number.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>

#include "common/base/arch/arch.h"

namespace callcap::sys {

inline constexpr size_t kSmallestPage = 4096;
using arch::kLargestPage;
using arch::page_size;
inline constexpr int kPopulateWrite = 23;  // For madvise, since Linux 5.14.

constexpr size_t whole_pages(uint64_t size, size_t page = page_size()) {
  return (static_cast<size_t>(size) + page - 1) & ~(page - 1);
}

template <class Size>
Size round_down_to_page(Size size) {
  return size & ~Size{page_size() - 1};
}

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

inline void unmap(const void* address, size_t size) { call(SYS_munmap, address, size); }

// After mlockall they would count against the program's allowance. Sandboxes often forbid munlock,
// so that is called only if the last page refuses advice, as a locked one does.
// Returns whether it was.
inline bool unlock_pages(const void* begin, size_t size) {
  constexpr int kCold = 20;
  const char* last_page = static_cast<const char*>(begin) + whole_pages(size) - page_size();
  if (call(SYS_madvise, last_page, page_size(), kCold) != -EINVAL) return false;
  call(SYS_munlock, begin, size);
  return true;
}

inline constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

inline void* map_anonymous(size_t size) {
  void* mapping = map(size, PROT_READ | PROT_WRITE, kAnonymous, -1);
  if (mapping != nullptr) unlock_pages(mapping, size);
  return mapping;
}

// Anonymous memory at that very address.
inline bool map_if_free(const void* address, size_t size, int protection) {
  const void* mapping =
      mapping_or_null(call(arch::kMmapCall, address, size, protection, kAnonymous, -1));
  if (mapping != nullptr && mapping != address) unmap(mapping, size);
  return mapping == address;
}

// Lengthens the mapping that ends at `end`.
inline bool grow_in_place(const char* end, size_t more) {
  const char* last_page = end - page_size();
  return call(SYS_mremap, last_page, page_size(), page_size() + more, 0) == as_word(last_page);
}

// In one step, in place of what is there.
inline bool move_mapping(const void* from, size_t size, const void* to) {
  return call(SYS_mremap, from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to) == as_word(to);
}

// Likewise, but the shared page also stays where it is.
inline bool map_again(const void* page, const void* to) {
  return call(SYS_mremap, page, 0, page_size(), MREMAP_MAYMOVE | MREMAP_FIXED, to) == as_word(to);
}

inline bool map_anonymous_at(const void* address, size_t size) {
  return call(arch::kMmapCall, address, size, PROT_READ | PROT_WRITE, kAnonymous | MAP_FIXED, -1) ==
         as_word(address);
}

// Read-only, in place of what is there.
inline void map_zeroes_at(const void* address, size_t size) {
  call(arch::kMmapCall, address, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
}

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
  ~File() { close(); }

  // Returns 0 or an error number.
  int close() {
    const long result = fd_ >= 0 ? call(SYS_close, fd_) : 0;
    fd_ = -EBADF;
    return static_cast<int>(-result);
  }

  [[nodiscard]] int fd() const { return fd_; }
  [[nodiscard]] int error() const { return fd_ < 0 ? -fd_ : 0; }
  long read(void* buffer, size_t size) const { return call(SYS_read, fd_, buffer, size); }
  long read_at_start(void* buffer, size_t size) const {
    return call(SYS_pread64, fd_, buffer, size, 0, 0);
  }
  [[nodiscard]] long size() const { return call(SYS_lseek, fd_, 0, SEEK_END); }
  // In place of what is there. Returns 0 or an error number.
  [[nodiscard]] int map_at(const void* address, size_t size, int flags) const {
    const long result =
        call(arch::kMmapCall, address, size, PROT_READ | PROT_WRITE, flags | MAP_FIXED, fd_);
    return mapping_or_null(result) != nullptr ? 0 : static_cast<int>(-result);
  }
  [[nodiscard]] void* map_shared(size_t size) const {
    return map(size, PROT_READ | PROT_WRITE, MAP_SHARED, fd_);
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
  const long result = call(SYS_madvise, begin, size, kPopulateWrite);
  if (result != -EINVAL && result != -EPERM && result != -ENOSYS && result != -EACCES)
    return result == 0;
  // Before Linux 5.14, or in a sandbox: a store made by the kernel fails with EFAULT where ours
  // would raise SIGBUS.
  for (char* page = begin; page < begin + size; page += page_size()) {
    const long stored = call(SYS_getcpu, page, 0, 0);
    if (stored != 0) return stored != -EFAULT;
    *reinterpret_cast<volatile uint32_t*>(page) = 0;
  }
  return true;
}

}  // namespace callcap::sys
