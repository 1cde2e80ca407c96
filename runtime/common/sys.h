// Raw system calls. Unlike libc's wrappers they leave errno and the vector registers alone, are no
// cancellation points and cannot be interposed. Failure is a negative error number.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>

namespace callcap::sys {

inline constexpr size_t kPageSize = 4096;

inline long raw_call(long number, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0) {
#ifdef __x86_64__
  register long fourth asm("r10") = d;
  register long fifth asm("r8") = e;
  register long sixth asm("r9") = 0;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
#else
  asm volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c), "S"(d), "D"(e) : "memory");
#endif
  return number;
}

template <class T>
long as_word(T* pointer) {
  return reinterpret_cast<long>(pointer);
}
template <class T>
long as_word(T value) {
  return static_cast<long>(value);
}

template <class... Arguments>
long call(long number, Arguments... arguments) {
  return raw_call(number, as_word(arguments)...);
}

inline void* mapping_or_null(long result) {
  return result < 0 && result > -4096 ? nullptr : reinterpret_cast<void*>(result);
}

// Maps from the start of a file.
inline void* map(size_t size, int protection, int flags, int fd) {
#ifdef __x86_64__
  return mapping_or_null(call(SYS_mmap, 0, size, protection, flags, fd));
#else
  const long arguments[] = {0, static_cast<long>(size), protection, flags, fd, 0};
  return mapping_or_null(call(SYS_mmap, arguments));
#endif
}

inline void* map_anonymous(size_t size) {
  return map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
}

inline void unmap(const void* address, size_t size) { call(SYS_munmap, address, size); }

inline uint32_t pid() { return static_cast<uint32_t>(call(SYS_getpid)); }
inline uint32_t tid() { return static_cast<uint32_t>(call(SYS_gettid)); }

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
  [[nodiscard]] long size() const { return call(SYS_lseek, fd_, 0, SEEK_END); }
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
  constexpr int kPopulateWrite = 23;
  const long result = call(SYS_madvise, begin, size, kPopulateWrite);
  if (result != -EINVAL) return result == 0;
  // Before Linux 5.14: a store made by the kernel fails with EFAULT where ours would raise SIGBUS.
  for (char* page = begin; page < begin + size; page += kPageSize) {
    if (call(SYS_getcpu, page, 0, 0) < 0) return false;
    *reinterpret_cast<volatile uint32_t*>(page) = 0;
  }
  return true;
}

}  // namespace callcap::sys
