#include "tools/window/recorders.h"

#include <fmt/format.h>

#include "common/recording/format/samples.h"
#include "common/recording/shared/clock.h"
#include "common/recording/shared/directory.h"
#include "common/recording/shared/liveness.h"
#include "common/recording/shared/switches.h"
#include "common/recording/shared/tasks.h"
#include "common/recording/store/find.h"

namespace callcap::window {
namespace {

bool is_sampled(const recording::ProcessFile& file) {
  format::Samples samples{};
  sys::File(file.samples_path().c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK)
      .read(&samples, sizeof samples);
  return samples.pid != 0 && samples.state == format::Samples::State::kSampling &&
         is_sampler_running(file.path.parent_path().c_str(), samples.pid);
}

// Unlike a member of the recording, root need not own it.
std::shared_ptr<format::Control> map_control_in(const std::filesystem::path& directory) {
  const sys::File file((directory / format::kControlName).c_str(),
                       O_RDWR | O_NOFOLLOW | O_NONBLOCK);
  void* control = file.size() >= static_cast<long>(sizeof(format::Control))
                      ? file.map_shared(format::kControlFileSize)
                      : nullptr;
  if (control == nullptr) return nullptr;
  return {static_cast<format::Control*>(control), close_control};
}

}  // namespace

class Recorders::Memory : public Member {
 public:
  explicit Memory(const recording::ProcessFile& file) : own_(file) {}

  [[nodiscard]] const ProcessView& view() const override { return own_.view(); }
  const ProcessView& writable() override { return own_.writable(); }
  [[nodiscard]] bool is_running() const override { return own_.is_running(); }

 private:
  sampler::FileMemory own_;
};

void Recorders::inspect(uint32_t pid) {
  const auto file = has(pid) ? std::nullopt : recording::file_of_process(pid);
  if (!file) return;
  const std::filesystem::path directory = file->path.parent_path();
  IpcNamespace& space = target_.namespace_of(pid);
  const MappedProcess process(file->path.c_str(), MappedProcess::Access::kRead);
  const auto control =
      recordings_.contains(directory) ? recordings_[directory].control : map_control_in(directory);
  if (control == nullptr || process.header() == nullptr) {
    target_.left_out[pid] = fmt::format(
        "records to {}, which is another user's, or another version's; run that callcap as its "
        "owner",
        directory.string());
    return;
  }
  if (process.header()->file.size < sizeof(format::Process)) {
    target_.left_out[pid] = "runs with an older callcap; restart it";
    return;
  }
  if (is_sampled(*file) || space.is_wanted_by_another(load(process.header()->window))) {
    target_.left_out[pid] = kBeingRecorded;
    return;
  }
  pids_.insert(pid);
  const uint32_t own_pid = ids_of(pid).own_pid;
  OwnRecording& own =
      recordings_.try_emplace(directory, OwnRecording{control, &space, own_pid}).first->second;
  if (file->name.pid == own_pid) own.noted.push_back(*file);
}

void Recorders::look(const recording::Run& run, const Welcome& welcome) {
  for (auto& [directory, own] : recordings_) {
    format::Control& control = *own.control;
    if (own.witness == 0) {
      own.witness = own.space->witness();
      if (!own.space->is_wanted_by_another(load(control.window))) {
        control.first_in_window = own.first_pid;
        store(control.window, own.witness);
      }
    }
    for (const recording::ProcessFile& file : std::exchange(own.noted, {}))
      take_in(own, file, true, run, welcome);
    if (!own.search.is_due(load(control.processes), monotonic_ns())) continue;
    for (const recording::ProcessFile& file : recording::list_process_files(directory)) {
      if (!own.is_taken.contains(file.name.serial)) take_in(own, file, false, run, welcome);
    }
  }
}

void Recorders::take_in(OwnRecording& own, const recording::ProcessFile& file, bool is_noted,
                        const recording::Run& run, const Welcome& welcome) {
  const auto memory = std::make_shared<Memory>(file);
  const format::Process* header = memory->view().header();
  if (header == nullptr || own.is_taken[file.name.serial]) return;
  const bool has_joined = header->window == own.witness;
  if ((!is_noted && !has_joined) || memory->writable().header() == nullptr || !memory->join(run))
    return;
  own.is_taken[file.name.serial] = true;
  members_.emplace_back(memory, &own);
  if (!has_joined) memory->save_state_before_window();
  const ProcessView& process = memory->writable();
  if (memory->is_running()) {
    store(process.header()->window, own.witness);
    note_switch(process.header()->first_switch, Action::kStart);
    replace(process.header()->mode, Mode::kExact, Mode::kAdaptive);
    refresh_stopwatches(*own.control, process);
    process.for_each_thread(leave_fast_path);
  }
  welcome(memory);
}

void Recorders::search_anew() {
  for (auto& [directory, own] : recordings_) own.search = {};
}

void Recorders::withdraw() {
  for (auto& [directory, own] : recordings_) replace(own.control->window, own.witness, 0);
  for (const auto& [member, own] : std::exchange(members_, {})) {
    const std::shared_ptr<Memory> memory = member.lock();
    if (memory != nullptr && memory->is_running())
      leave_window(*own->control, memory->writable(), own->witness);
  }
}

}  // namespace callcap::window
