#include "runtime/api/phases.h"

#include "base/atomics.h"
#include "recording/shared/clock.h"
#include "recording/shared/space.h"
#include "runtime/base/warn.h"
#include "runtime/core/process_file.h"
#include "runtime/core/state.h"

namespace callcap::runtime {
namespace {

struct Copies {
  uint64_t bytes;
};

}  // namespace

uint32_t save_phase() {
  format::Process& header = *process.header;
  if (process_file_path() == nullptr || load(header.phases) >= kMaxPhases) return 0;
  const auto size = static_cast<size_t>(load(header.used));
  const uint64_t on_disk = size + sys::kPageSize;
  if (fetch_add(per_process<Copies>().bytes, on_disk) + on_disk > config.budget / 4 ||
      !take_space(*config.control, on_disk, SpaceUse::kExtras)) {
    return 0;
  }
  const uint32_t number = fetch_add(header.phases, 1) + 1;
  text::Path path;
  path << process_file_path() << '.' << number;
  const sys::File file(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW);
  const iovec whole{&header, size};
  const ClockPair now = read_clock_pair(header.clock);
  const iovec moment{const_cast<ClockPair*>(&now), sizeof now};
  const iovec parts[] = {whole, moment};
  if (write_without_signals(file.fd(), parts, 2) != static_cast<long>(size + sizeof now)) {
    sys::call(SYS_unlinkat, AT_FDCWD, path.c_str(), 0);
    give_back_space(*config.control, on_disk);
    return 0;
  }
  return number;
}

}  // namespace callcap::runtime
