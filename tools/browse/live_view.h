// What `callcap top` adds to the browser: it reads a running recording again and again, and has
// keys that control it.
#pragma once

#include "tools/browse/browser.h"
#include "tools/load/live_selection.h"
#include "tools/load/load.h"

namespace callcap::browse {

class LiveView {
 public:
  LiveView(const recording::LiveRecording& recording, Browser& browser, bool can_switch)
      : recording_(recording),
        browser_(browser),
        chosen_(select_task(recording, recording.pid(), 0)),
        can_switch_(can_switch) {}

  // Shows what has happened since the last time, or the whole run once it has ended.
  void refresh();
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  // False for the key that quits.
  bool press(int key);

 private:
  void control(Action action, const char* done);

  const recording::LiveRecording& recording_;
  Browser& browser_;
  Selection chosen_;
  bool can_switch_;  // A window has no switches, and is not kept.
  PreviousState previous_;
  bool has_ended_ = false;
  int64_t marks_ = 0;
};

}  // namespace callcap::browse
