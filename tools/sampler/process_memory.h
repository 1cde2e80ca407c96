// Where the sampler finds a process's records.
#pragma once

#include <optional>

#include "common/recording/shared/process_view.h"
#include "common/recording/store/process_file.h"

namespace callcap::sampler {

class ProcessMemory {
 public:
  virtual ~ProcessMemory() = default;

  // Either has no header if it cannot be had.
  [[nodiscard]] virtual const ProcessView& view() const = 0;
  virtual const ProcessView& writable() = 0;
  [[nodiscard]] virtual bool is_running() const = 0;
  // The process has ended, and its file in the recording must now be whole.
  virtual void save() {}
};

class FileMemory : public ProcessMemory {
 public:
  explicit FileMemory(recording::ProcessFile file)
      : file_(std::move(file)), view_(file_.path.c_str(), MappedProcess::Access::kRead) {}

  [[nodiscard]] const ProcessView& view() const override { return view_; }
  const ProcessView& writable() override {
    if (!writable_) writable_.emplace(file_.path.c_str(), MappedProcess::Access::kReadWrite);
    return *writable_;
  }
  [[nodiscard]] bool is_running() const override { return file_.is_running(); }

 private:
  recording::ProcessFile file_;
  MappedProcess view_;
  std::optional<MappedProcess> writable_;
};

}  // namespace callcap::sampler
