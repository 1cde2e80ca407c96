// Calls before any constructor, and from functions that the loader picks.
// FLAGS: -fPIC
// FUNC: earliest 1
// FUNC: leaf 3002
// FUNC: on_stream_flush 1
#define _GNU_SOURCE
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
static volatile int sum;

NOINLINE void leaf(void) { sum++; }
NOINLINE void earliest(void) { leaf(); }
__attribute__((used, section(".preinit_array"))) static void (*entry)(void) = earliest;

__attribute__((target_clones("avx2", "default"))) void cloned(void) { leaf(); }

// Runs after all exit handlers.
NOINLINE ssize_t on_stream_flush(void* cookie, const char* bytes, size_t size) {
  leaf();
  return cookie == NULL && bytes != NULL ? (ssize_t)size : 0;
}

int main(void) {
  for (int i = 0; i < 3000; i++) cloned();
  fputs("late", fopencookie(NULL, "w", (cookie_io_functions_t){.write = on_stream_flush}));
  printf("%d\n", sum);
}
