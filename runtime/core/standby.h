// A program in standby: how it is asked to record, and how it gets out of a window again.
//
// It has no thread of its own for that. Whichever thread next takes a thunk opens or closes the
// window, and the last to leave the runtime's code gives its memory back.
#pragma once

#include "common/recording/shared/changes.h"
#include "runtime/base/config.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

// Code that may use a window's memory runs in the scope of one of these, and only if is_admitted().
class Visit {
 public:
  enum Purpose : uint8_t { kRecords, kOpensNothing, kEndsProcess };

  explicit Visit(Purpose purpose = kRecords) {
    if (load(config.stage) != Stage::kOwnRecording) [[unlikely]] {
      begin(purpose);
    }
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() {
    if (is_outermost_) end();
  }

  // A signal handler may have left one by a longjmp, which has come to the caller of this.
  static void end_abandoned();

 private:
  void begin(Purpose purpose);
  static void end();

  bool is_outermost_ = false;
};

// For a program that is starting, and has not been asked. Needs the ProcessLock.
void stand_by();
void stand_by_in_child();
uint32_t pid_in_standby();

// Keeps the change until the process has a recording of its own. A process's id of 0 stands for
// that recording. False if it has one already.
bool change_in_standby(Addressee kind, uint32_t id, const Change& change, Outcome& outcome);
// It gets one at once, or else after the window that it is in.
void ask_for_own_recording();
// For the header of that recording, before it is published.
void take_over_from_standby(format::Process& header);
// Lets the gates follow the process's own header. Needs the ProcessLock.
void show_own_flag();

// These are for a process with a recording of its own. It leaves a window whose `callcap record`
// has gone.
void join_window_of_ancestor(format::Process& header);
void leave_unwanted_window();

}  // namespace callcap::runtime
