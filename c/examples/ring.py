"""ring.py LIBRARY passes each PE's rank to the next PE, through ctypes."""

import ctypes
import sys

shmem = ctypes.CDLL(sys.argv[1])
shmem.shmem_malloc.restype = ctypes.POINTER(ctypes.c_int)

shmem.shmem_init()
me, pes = shmem.shmem_my_pe(), shmem.shmem_n_pes()
inbox = shmem.shmem_malloc(ctypes.c_size_t(ctypes.sizeof(ctypes.c_int)))
shmem.shmem_int_p(inbox, me, (me + 1) % pes)
shmem.shmem_barrier_all()
print(f"PE {me} got {inbox[0]}")
shmem.shmem_finalize()
