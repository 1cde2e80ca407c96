// Questions about a recording's files, each with a second way where a sandbox may refuse the first.
#pragma once

#include <cstdint>

#include "common/base/sys.h"
#include "common/base/text.h"

namespace callcap {

// Builds "directory/name".
class PathIn : public text::Path {
 public:
  PathIn(const char* directory, const char* name) { *this << directory << '/' << name; }
};

inline constexpr uint32_t kUnknownOwner = UINT32_MAX;
uint32_t owner_of(const sys::File& file);

// Another user's file could make this process follow bad pointers.
bool is_ours(const sys::File& file);

// These return 0 or an error number.
int lengthen(const sys::File& file, size_t size);
int write_at(const sys::File& file, const void* bytes, size_t size, size_t offset);
int make_directory(const char* path, int permissions);

void remove_file(const char* path);
void sleep_a_millisecond();

// All 0 if the kernel will not say.
arch::FileSystemStatus file_system_of(const char* directory);

// Whether a page of a shared mapping, once it has been written, can always be written again. Where
// that takes a new block or a server, a full disk would raise SIGBUS.
bool can_set_space_aside(const arch::FileSystemStatus& file_system);

}  // namespace callcap
