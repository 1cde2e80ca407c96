// Rank r calls `work` 100 (r + 1) times, and rank 2 also sleeps.
#include <mpi.h>

#include "prelude.h"

LEAF(work)
KEEP void linger(int rank) { usleep(rank == 2 ? 200000 : 0); }

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  REPEAT (100L * (rank + 1)) work();
  linger(rank);
  MPI_Finalize();
}
