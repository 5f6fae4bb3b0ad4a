! Every family of the Fortran interface. With an argument, it makes a mistake.
program fortran
  implicit none
  include 'shmem.fh'
  integer, external :: my_pe, num_pes
  integer :: me, pes, next, previous
  integer, save :: psync(SHMEM_SYNC_SIZE) = SHMEM_SYNC_VALUE

  call shmem_init()
  me = my_pe()
  pes = num_pes()
  next = mod(me + 1, pes)
  previous = mod(me + pes - 1, pes)
  if (command_argument_count() > 0) then
    print '(a)', 'last words'
    call shmem_integer_put(psync, me, 1, pes) ! site: fortran
  end if
  call queries()
  call transfers()
  call atomics()
  call locks()
  call collectives()
  call heap()
  call shmem_finalize()
  if (me == 0) print '(a)', 'ok'

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    write (0, *) 'PE', me, ': wrong ', what
    call shmem_global_exit(3)
  end subroutine

  subroutine queries()
    logical, external :: shmem_pe_accessible, shmem_addr_accessible
    character(SHMEM_MAX_NAME_LEN) :: name
    integer :: major, minor
    call shmem_info_get_name(name)
    call shmem_info_get_version(major, minor)
    call check(name == SHMEM_VENDOR_STRING .and. minor == SHMEM_MINOR_VERSION, 'version')
    call check(shmem_pe_accessible(next), 'accessible PE')
    call check(.not. shmem_pe_accessible(pes), 'inaccessible PE')
    call check(shmem_addr_accessible(psync, next), 'accessible address')
  end subroutine

  subroutine transfers()
    double precision :: doubles(4), got(2)
    complex :: number
    character(4) :: text
    common /shared/ doubles, number
    save text
    doubles = 0
    text = '....'
    call shmem_barrier_all()
    call shmem_double_iput(doubles, [dble(me), 5d0], 2, 1, 2, next)
    call shmem_complex_put(number, cmplx(me, 1), 1, next)
    call shmem_character_put_nbi(text, 'abcd', 3, next)
    call shmem_barrier_all()
    call check(all(doubles == [dble(previous), 0d0, 5d0, 0d0]), 'iput')
    call check(number == cmplx(previous, 1) .and. text == 'abc.', 'put')
    call shmem_iget8(got, doubles, 1, 2, 2, next)
    call check(all(got == [dble(me), 5d0]), 'iget')
    call shmem_get64_nbi(got, doubles(3), 2, next)
    call shmem_quiet()
    call check(all(got == [5d0, 0d0]), 'get')
  end subroutine

  subroutine atomics()
    integer(8), external :: shmem_int8_fadd, shmem_int8_cswap
    integer(4), external :: shmem_int4_finc
    real(4), external :: shmem_real4_swap, shmem_real4_fetch
    integer(8), save :: wide = 0
    integer(4), save :: narrow = 0, flag = 0
    real(4), save :: single = 1.5
    call check(shmem_int8_fadd(wide, 2_8**40, next) == 0, 'fadd')
    call check(shmem_int8_cswap(wide, 2_8**40, 7_8, next) == 2_8**40, 'cswap')
    call check(shmem_int4_finc(narrow, next) == 0, 'finc')
    call check(shmem_real4_swap(single, 2.5, next) == 1.5, 'swap')
    call check(shmem_real4_fetch(single, next) == 2.5, 'fetch')
    call shmem_int4_add(narrow, 2, next)
    call shmem_fence()
    call shmem_int4_set(flag, -1, next)
    call shmem_wait_until(flag, SHMEM_CMP_LT, 0)
    call shmem_int8_wait(wide, 0_8)
    call check(narrow == 3, 'add')
  end subroutine

  ! An INTEGER lock has only 32 bits, so its neighbours must stay as they are.
  subroutine locks()
    integer, external :: shmem_test_lock
    integer, save :: lock(3) = [-1, 0, -1], count = 0
    integer :: i, seen
    do i = 1, 200
      if (shmem_test_lock(lock(2)) /= 0) call shmem_set_lock(lock(2))
      call shmem_integer_get(seen, count, 1, 0)
      call shmem_integer_put(count, seen + 1, 1, 0)
      call shmem_clear_lock(lock(2))
    end do
    call shmem_barrier(0, 0, pes, psync)
    call shmem_integer_get(seen, count, 1, 0)
    call check(seen == 200 * pes .and. all(lock == [-1, 0, -1]), 'lock')
  end subroutine

  subroutine collectives()
    integer, save :: source(8), dest(16), work(64)
    real(16), save :: quadruple
    complex(8), save :: number
    integer :: i
    source = [(10 * me + i, i = 1, 8)]
    dest = -1
    call shmem_broadcast4(dest, source, 2, 0, 0, 0, pes, psync)
    call check(all(dest(1:3) == merge([-1, -1, -1], [1, 2, -1], me == 0)), 'broadcast')
    call shmem_fcollect32(dest, source, 1, 0, 0, pes, psync)
    call check(all(dest(1:pes) == [(10 * i + 1, i = 0, pes - 1)]), 'fcollect')
    call shmem_collect8(dest, source, merge(1, 0, me == pes - 1), 0, 0, pes, psync)
    call check(dest(2) == 10 * (pes - 1) + 2, 'collect')
    call shmem_alltoalls32(dest, source, 2, 1, 1, 0, 0, pes, psync)
    call check(all(dest(1:2 * pes:2) == [(10 * i + me + 1, i = 0, pes - 1)]), 'alltoalls')
    call shmem_int4_max_to_all(dest, source, 1, 0, 0, pes, work, psync)
    call check(dest(1) == 10 * (pes - 1) + 1, 'max')
    quadruple = 1 + 2.0_16**(-100)
    number = (1, 2)
    call shmem_real16_sum_to_all(quadruple, quadruple, 1, 0, 0, pes, work, psync)
    call shmem_comp8_sum_to_all(number, number, 1, 0, 0, pes, work, psync)
    call check(quadruple == pes * (1 + 2.0_16**(-100)) .and. number == pes * (1, 2), 'sum')
  end subroutine

  subroutine heap()
    integer :: block(1000), status
    pointer (address, block)
    call shpalloc(address, 0, status, 0)
    call check(status == -1, 'status for no length')
    call shpalloc(address, 10, status, 1)
    call shmem_integer_put(block(10), me, 1, next)
    call shpclmove(address, 1000, status, 1)
    call check(status >= 0 .and. block(10) == previous, 'shpclmove')
    address = address + 4
    call shpdeallc(address, status, 0)
    call check(status == -5, 'status inside a block')
    address = address - 4
    call shpdeallc(address, status, 1)
    call shpdeallc(address, status, 0)
    call check(status == -4, 'status for a second free')
  end subroutine
end program fortran
