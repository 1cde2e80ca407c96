#include "common/support/mapped_file.h"

#include <sys/stat.h>

#include <cstring>

#include "common/base/sys.h"
#include "common/support/failure.h"

namespace callcap {
namespace {

// For a file system without shared mappings, where no file is live. Fails as mmap does.
void* read_whole(const sys::File& file, size_t size) {
  void* copy = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (size_t done = 0; copy != MAP_FAILED && done < size;) {
    const long count = file.read(static_cast<char*>(copy) + done, size - done);
    if (count <= 0) {
      sys::unmap(copy, size);
      errno = count < 0 ? static_cast<int>(-count) : EIO;
      return MAP_FAILED;
    }
    done += static_cast<size_t>(count);
  }
  return copy;
}

}  // namespace

MappedFile::MappedFile(const std::filesystem::path& path) {
  // Opening a named pipe would otherwise wait for a writer.
  const sys::File file(path.c_str(), O_RDONLY | O_NONBLOCK);
  if (file.error() != 0) throw Failure("cannot be opened: {}", std::strerror(file.error()));
  struct stat status{};
  if (fstat(file.fd(), &status) != 0 || !S_ISREG(status.st_mode)) {
    throw Failure("is not a regular file");
  }
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return;
  const void* mapping = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.fd(), 0);
  if (mapping == MAP_FAILED && errno == ENODEV) mapping = read_whole(file, size);
  if (mapping == MAP_FAILED) throw Failure("cannot be mapped: {}", std::strerror(errno));
  bytes_ = {static_cast<const char*>(mapping), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) sys::unmap(bytes_.data(), bytes_.size());
}

}  // namespace callcap
