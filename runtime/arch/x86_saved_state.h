// The XSAVE area that both targets' assembly uses before it calls libc.
#pragma once

// x87, SSE, AVX and the three parts of AVX-512. libc touches nothing else.
#define STATE_COMPONENTS 0xe7
// Where the last of those ends in the standard layout.
#define STATE_SIZE 2688
// XRSTOR faults unless these 64 bytes were zero before XSAVE.
#define STATE_HEADER 512
