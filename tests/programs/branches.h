// branches() calls `twig` 8,192 times, each on a path of its own. The paths take over a megabyte.
#pragma once

#include "prelude.h"

LEAF(twig)

#define BRANCH(name, calls) \
  KEEP void name(void) {    \
    calls;                  \
    OPAQUE();               \
  }
#define BRANCHES(level, calls) BRANCH(level##_a, calls) BRANCH(level##_b, calls)
#define BOTH(level) level##_a(), level##_b()

BRANCHES(b13, twig())
BRANCHES(b12, (BOTH(b13)))
BRANCHES(b11, (BOTH(b12)))
BRANCHES(b10, (BOTH(b11)))
BRANCHES(b9, (BOTH(b10)))
BRANCHES(b8, (BOTH(b9)))
BRANCHES(b7, (BOTH(b8)))
BRANCHES(b6, (BOTH(b7)))
BRANCHES(b5, (BOTH(b6)))
BRANCHES(b4, (BOTH(b5)))
BRANCHES(b3, (BOTH(b4)))
BRANCHES(b2, (BOTH(b3)))
BRANCHES(b1, (BOTH(b2)))
BRANCH(branches, (BOTH(b1)))
