#include "api/phases.h"

#include "common/atomics.h"
#include "common/clock.h"
#include "core/state.h"
#include "core/warn.h"

namespace callcap::runtime {

uint32_t save_phase() {
  format::Process& header = *process.header;
  if (!process.has_file || load(header.phases) >= format::kMaxPhases) return 0;
  const auto size = static_cast<size_t>(load(header.used));
  const uint64_t on_disk = size + sys::kPageSize;
  if (fetch_add(process.phase_bytes, on_disk) + on_disk > image.budget / 4 ||
      load(image.control->reserved_bytes) + on_disk > image.control->max_size) {
    return 0;
  }
  const uint32_t number = fetch_add(header.phases, 1) + 1;
  text::Path path;
  path << process.path.c_str() << '.' << number;
  const sys::File file(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW);
  const iovec whole{&header, size};
  const format::ClockPair now = read_clock_pair(header.clock);
  const iovec moment{const_cast<format::ClockPair*>(&now), sizeof now};
  const iovec parts[] = {whole, moment};
  if (write_without_signals(file.fd(), parts, 2) != static_cast<long>(size + sizeof now)) {
    sys::call(SYS_unlinkat, AT_FDCWD, path.c_str(), 0);
    return 0;
  }
  fetch_add(image.control->reserved_bytes, on_disk);
  return number;
}

}  // namespace callcap::runtime
