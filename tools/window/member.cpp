#include "tools/window/member.h"

#include <unistd.h>

#include <span>

#include "common/recording/format/samples.h"
#include "common/recording/shared/clock.h"
#include "common/recording/shared/files.h"
#include "common/recording/shared/liveness.h"
#include "common/recording/shared/space.h"
#include "tools/sampler/task_files.h"

namespace callcap::window {
namespace {

// Returns 0 or an error number.
int write_all(const sys::File& file, const void* bytes, size_t size, size_t offset) {
  for (std::span rest(static_cast<const char*>(bytes), size); !rest.empty();) {
    const ssize_t count = pwrite(file.fd(), rest.data(), rest.size(), static_cast<off_t>(offset));
    if (count < 0) return file.error() != 0 ? file.error() : errno;
    rest = rest.subspan(count);
    offset += count;
  }
  return 0;
}

}  // namespace

bool Member::join(const recording::Run& run) {
  run_ = &run;
  format::Control& control = run.control();
  paid_for_ = sys::whole_pages(view().used());
  // The extra page is for the sampler's file.
  if (!take_space(control, paid_for_ + sys::page_size(), SpaceUse::kCountsToBePacked)) {
    fetch_add(control.processes_past_max_size, 1);
    return false;
  }
  file_.name = {view().header()->pid, fetch_add(control.processes, 1) + 1, control.id};
  text::Path path;
  file_.name.write_path(run.live_directory().c_str(), path);
  file_.path = path.c_str();
  hold_lock(lock_.emplace(path.c_str(), O_RDONLY | O_CREAT | O_EXCL), kMemberLock);
  if (!sampler::may_keep_descriptor(lock_->fd())) lock_.reset();
  save();
  return true;
}

// The header goes last, so that a reader finds all that it tells of.
bool Member::write_copy(const std::filesystem::path& path, uint64_t& paid_for) {
  const auto* bytes = reinterpret_cast<const char*>(view().header());
  format::Process header = *view().header();
  header.used = std::max(view().used(), sizeof header);
  const sys::File file(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW);
  const uint64_t size = std::max<uint64_t>(sys::whole_pages(header.used), paid_for);
  if (!take_space(run_->control(), size - paid_for, SpaceUse::kCountsToBePacked)) {
    const Limit limit = Limit::kMaxSize;
    write_all(file, &limit, sizeof limit, offsetof(format::Process, limit));
    return false;
  }
  header.space_taken = (paid_for = size) + sys::page_size();
  header.recording_id = file_.name.recording_id;
  header.serial = file_.name.serial;
  header.identity.holds_lock = 1;
  // Its switches have had no say.
  header.began_waiting = 0;
  header.first_switch = FirstSwitch::kNone;
  error_ = write_all(file, bytes + sizeof header, header.used - sizeof header, sizeof header);
  if (error_ == 0) error_ = write_all(file, &header, sizeof header, 0);
  return error_ == 0;
}

void Member::save() {
  write_copy(file_.path, paid_for_);
  if (!is_running()) lock_.reset();
}

void Member::save_state_before_window() {
  const recording::ProcessFile before =
      recording::ProcessFile{run_->directory() / file_.path.filename(), file_.name}.before_window();
  format::Samples moment{};
  moment.file = {format::kSamplesMagic, format::kSamplesVersion, sizeof moment};
  moment.state = format::Samples::State::kCopied;
  moment.last_look = read_clock_pair(view().header()->clock);
  uint64_t paid_for = 0;
  if (write_copy(before.path, paid_for))
    error_ =
        write_all({before.samples_path().c_str(), O_WRONLY | O_CREAT}, &moment, sizeof moment, 0);
  else if (error_ == 0)
    error_ = EFBIG;
  has_state_before_window_ = true;
}

}  // namespace callcap::window
