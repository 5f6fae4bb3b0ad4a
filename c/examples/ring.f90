! Passes a token round the PEs. A saved variable is symmetric.
!
!     oshfort ring.f90 -o ring && oshrun -np 4 ./ring
program ring
  implicit none
  include 'shmem.fh'
  integer, external :: shmem_my_pe, shmem_n_pes
  integer, parameter :: laps = 3
  integer, save :: token = 0
  integer :: me, pes, lap, hops

  call shmem_init()
  me = shmem_my_pe()
  pes = shmem_n_pes()

  ! The token counts its hops. PE 0 starts each lap, and waits for it to end.
  do lap = 0, laps - 1
    hops = lap * pes + me
    call shmem_int4_wait_until(token, SHMEM_CMP_EQ, hops)
    call shmem_integer_put(token, hops + 1, 1, mod(me + 1, pes))
  end do
  if (me == 0) then
    call shmem_int4_wait_until(token, SHMEM_CMP_EQ, laps * pes)
    print '(a, i0, a)', 'the token made ', token, ' hops'
  end if
  print '(a, i0, a)', 'PE ', me, ' done'
  call shmem_finalize()
end program ring
