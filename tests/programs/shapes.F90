! Has each kind of procedure, a parallel loop, and MPI if it is built with -DRANKS.
module geometry
  implicit none
contains
  real function area(side)
    real, intent(in) :: side
    integer :: step
    area = 0
    do step = 1, 50
      area = area + sin(side * step)
    end do
  end function
end module

subroutine Solve(count, total)
  use geometry
  implicit none
  integer :: count, index
  real :: total
  !$omp parallel do reduction(+:total)
  do index = 1, count
    total = total + area(real(index))
  end do
  call show()
contains
  subroutine show()
    print *, count
  end subroutine
end subroutine

PROGRAM Shapes
  implicit none
  real :: total = 0
  integer :: rank = 0, status
#ifdef RANKS
  include 'mpif.h'
  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
#endif
  call solve(1000 * (rank + 1), total)
#ifdef RANKS
  call MPI_Finalize(status)
#endif
end program
