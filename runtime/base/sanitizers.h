#pragma once

extern "C" {
[[gnu::weak, gnu::visibility("default")]] void __msan_scoped_disable_interceptor_checks();
[[gnu::weak, gnu::visibility("default")]] void __msan_scoped_enable_interceptor_checks();
}

namespace callcap::runtime {

// MemorySanitizer does not see the runtime's stores, so it would take what the runtime hands to
// libc for uninitialised. While one of these lives, it does not look.
class HiddenFromMsan {
 public:
  HiddenFromMsan() {
    if (__msan_scoped_disable_interceptor_checks != nullptr)
      __msan_scoped_disable_interceptor_checks();
  }
  HiddenFromMsan(const HiddenFromMsan&) = delete;
  HiddenFromMsan& operator=(const HiddenFromMsan&) = delete;
  ~HiddenFromMsan() {
    if (__msan_scoped_enable_interceptor_checks != nullptr)
      __msan_scoped_enable_interceptor_checks();
  }
};

}  // namespace callcap::runtime
