#include "common/recording/shared/file_names.h"

namespace callcap {

bool ProcessFileName::parse(const char* name) {
  pid = static_cast<uint32_t>(text::read_number(name));
  if (*name++ != '-') return false;
  serial = static_cast<uint32_t>(text::read_number(name));
  if (*name++ != '-') return false;
  recording_id = text::read_number(name, 16);
  const char* rest = text::after(name, format::kProcessSuffix);
  return rest != nullptr && (*rest == '\0' || text::equal(rest, " (deleted)"));
}

void ProcessFileName::write_path(const char* directory, text::Path& path,
                                 const char* suffix) const {
  path.clear();
  path << directory << '/' << pid << '-' << serial << '-' << text::Hex{recording_id} << suffix;
}

const char* DirectoryReader::next() {
  constexpr long kLengthOffset = 16;  // In struct linux_dirent64.
  constexpr long kNameOffset = 19;
  for (;;) {
    if (position_ == filled_) {
      position_ = 0;
      filled_ = sys::call(SYS_getdents64, file_.fd(), entries_, sizeof entries_);
    }
    if (filled_ <= 0) return nullptr;
    const char* entry = entries_ + position_;
    position_ += *reinterpret_cast<const uint16_t*>(entry + kLengthOffset);
    const char* name = entry + kNameOffset;
    if (!text::equal(name, ".") && !text::equal(name, "..")) return name;
  }
}

bool DirectoryReader::next_process_file(ProcessFileName& name) {
  while (const char* entry = next()) {
    if (name.parse(entry)) return true;
  }
  return false;
}

}  // namespace callcap
