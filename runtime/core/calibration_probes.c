// Compiled with the plugin. See calibrate.cpp.

void callcap_probe_with_hooks(void) { __asm__ volatile(""); }

__attribute__((no_instrument_function)) void callcap_probe_without_hooks(void) {
  __asm__ volatile("");
}
