"""interpreter.py LIBRARY joins the job beside busy threads, and starts itself again as a child."""

import ctypes
import os
import subprocess
import sys
import threading

done = threading.Event()


def churn():
    while not done.is_set():
        [str(n) for n in range(100)]


threads = [threading.Thread(target=churn, daemon=True) for _ in range(2)]
for thread in threads:
    thread.start()
shmem = ctypes.CDLL(sys.argv[1])
shmem.shmem_malloc.restype = ctypes.c_void_p
os.environ["SHMEM_SYMMETRIC_SIZE"] = "1e6"
shmem.shmem_init()
done.set()
assert shmem.shmem_malloc(ctypes.c_size_t(64 << 20)) is None
if len(sys.argv) > 2:
    print(shmem.shmem_n_pes())
    sys.exit()

child = subprocess.run([sys.executable, *sys.argv, "child"], env=os.environ, stdout=subprocess.PIPE, check=True)
assert child.stdout == b"1\n", child.stdout
shmem.shmem_finalize()
if shmem.shmem_my_pe() == 0:
    print("ok")
