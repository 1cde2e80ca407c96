#include "support/mapped_file.h"

#include <sys/stat.h>

#include <cstring>

#include "base/sys.h"
#include "support/failure.h"

namespace callcap {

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
  if (mapping == MAP_FAILED) throw Failure("cannot be mapped: {}", std::strerror(errno));
  bytes_ = {static_cast<const char*>(mapping), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) sys::unmap(bytes_.data(), bytes_.size());
}

}  // namespace callcap
