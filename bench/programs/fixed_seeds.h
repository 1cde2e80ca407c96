// Duktape seeds its hashes and its sort from the clock and from the address of its first block.
// With both fixed, two builds run the same lines.
#pragma once
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>

#define FIRST_BLOCK ((void*)0x100000000)

static void* allocate(size_t size) {
  static int blocks;
  if (blocks++ > 0) return malloc(size);
  return mmap(FIRST_BLOCK, size, PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
}

static void release(void* block) {
  if (block != FIRST_BLOCK) free(block);
}

#define DUK_ANSI_MALLOC allocate
#define DUK_ANSI_FREE release
#define gettimeofday(now, zone) (*(now) = (struct timeval){0}, 0)
