// Reads the processor's clock as often as its argument says, and does nothing else.
#include <stdlib.h>

int main(int argc, char** argv) {
  for (long reads = argc > 1 ? atol(argv[1]) : 0; reads > 0; --reads) __builtin_ia32_rdtsc();
  return 0;
}
