#include "tools/window/window.h"

#include <fmt/format.h>

#include <cstring>
#include <fstream>

#include "common/recording/shared/clock.h"
#include "common/recording/shared/files.h"
#include "common/recording/shared/tasks.h"
#include "common/support/failure.h"

namespace callcap::window {
namespace {

constexpr uint64_t kLookIntervalNs = 2'000'000;
constexpr uint64_t kCensusIntervalNs = 100'000'000;
constexpr uint64_t kSaveIntervalNs = 1'000'000'000;

uint32_t running_process_of(uint32_t task) {
  const uint32_t pid = ids_of(task).visible_pid;
  if (pid == 0 || live_thread_of(pid) == 0)
    throw Failure("process {} has exited, or never was; `ps` lists those that run", task);
  return pid;
}

// Among thousands of processes a chore takes long, and is then done up to ten times less often.
template <class Chore>
void do_if_due(uint64_t& next_ns, uint64_t interval_ns, Chore chore) {
  const uint64_t start_ns = monotonic_ns();
  if (start_ns < next_ns) return;
  chore();
  next_ns = start_ns + std::clamp(50 * (monotonic_ns() - start_ns), interval_ns, 10 * interval_ns);
}

}  // namespace

Window::Window(uint32_t pid) : target_{running_process_of(pid)} {
  pid = target_.pid;
  const bool is_hidden =
      std::ifstream(fmt::format("/proc/{}/maps", live_thread_of(pid))).peek() == EOF;
  target_.namespace_of(sys::pid());
  IpcNamespace::prepare_for(pid);
  if (!target_.namespace_of(pid).enter())
    throw Failure(
        "process {} is in a container that this user cannot enter; run callcap in it, or as root",
        pid);
  look_at_descendants();
  doors_.look();
  for (const auto& [other, reason] : target_.left_out) {
    if (other == pid || reason == kBeingRecorded) throw Failure("process {} {}", other, reason);
  }
  if (is_hidden && !doors_.has(pid))
    throw Failure("process {} belongs to another user; run callcap as that user, or as root", pid);
  if (doors_.is_empty() && recorders_.is_empty())
    throw Failure(
        "process {} has no callcap hooks, runs in mode never, or was refused shared memory; "
        "rebuild "
        "it with `callcap cc --callcap-standby`, or start it under `callcap record`",
        pid);
}

std::string Window::program() const {
  std::string name;
  std::getline(std::ifstream(fmt::format("/proc/{}/comm", target_.pid)), name);
  return name;
}

void Window::open(const recording::Run& run, const std::vector<std::string>& settings,
                  uint32_t frequency, sampler::KernelSampler* kernel) {
  std::string text;
  for (const std::string& setting : settings) text += setting + '\0';
  if (text.size() >= sizeof format::Request::settings)
    throw Failure("the options of a window may take {} bytes; replace some names by globs",
                  sizeof format::Request::settings - 1);
  run_ = &run;
  packer_.emplace(run.directory(), run.control());
  sampler_.emplace(run.live_directory(), run.control(), frequency, nullptr, kernel);
  doors_.request(run, std::move(text));
  look_for_members();
  next_save_ns_ = monotonic_ns() + kSaveIntervalNs;
}

void Window::look_at_descendants() {
  const std::vector<uint32_t> running = target_.descendants.list();
  for (const uint32_t pid : running) {
    target_.namespace_of(pid);
    if (!doors_.has(pid)) recorders_.inspect(pid);
  }
  is_over_ = running.empty();
}

// Packing may drop paths, and two copies would then no longer match.
void Window::watch(const std::shared_ptr<Member>& member) {
  members_.push_back(member);
  sampler_->add(std::make_shared<sampler::WatchedProcess>(
      member->file(), member, run_->control(),
      member->has_state_before_window() ? nullptr : &*packer_));
}

void Window::look_for_members() {
  const Welcome welcome = std::bind_front(&Window::watch, this);
  doors_.look(welcome);
  recorders_.look(*run_, welcome);
  // The sampler has let go of those that have ended.
  std::erase_if(members_, [&](const std::shared_ptr<Member>& member) {
    note_error(*member);
    return member.use_count() == 1;
  });
}

void Window::note_error(const Member& member) {
  if (error_ == 0) error_ = member.error();
  is_over_ |= error_ != 0;
}

uint64_t Window::sample() {
  do_if_due(next_look_ns_, kLookIntervalNs, [&] { look_for_members(); });
  do_if_due(next_census_ns_, kCensusIntervalNs, [&] { look_at_descendants(); });
  do_if_due(next_save_ns_, kSaveIntervalNs, [&] { save(); });
  return std::min(sampler_->sample(), kLookIntervalNs);
}

void Window::save() {
  for (const auto& member : members_) {
    if (member->is_running()) member->save();
  }
}

bool Window::close() {
  recorders_.search_anew();
  look_for_members();
  doors_.withdraw();
  sampler_->end_window();
  save();
  recorders_.withdraw();
  // Children that were being born have taken over the request.
  for (auto& [number, space] : target_.namespaces) space.drop_witness();
  const size_t known = members_.size();
  for (int round = 0; round < 3; ++round) {
    sleep_a_millisecond();
    doors_.look(std::bind_front(&Window::watch, this));
  }
  if (members_.size() != known) sampler_->end_window();
  doors_.free_idle_memory();
  for (auto& [number, space] : target_.namespaces) {
    if (space.enter()) remove_abandoned_windows();
  }
  for (const auto& member : std::exchange(members_, {})) note_error(*member);
  const bool has_any = has_process();
  sampler_.reset();
  packer_.reset();
  if (error_ != 0)
    throw Failure("cannot write to {}: {}; free some space, or give -o another directory",
                  run_->directory().string(), std::strerror(error_));
  return has_any;
}

std::vector<std::string> Window::obstacles() const {
  std::vector<std::string> lines;
  lines.reserve(target_.left_out.size());
  for (const auto& [pid, reason] : target_.left_out)
    lines.push_back(fmt::format("process {} {}", pid, reason));
  return lines;
}

}  // namespace callcap::window
