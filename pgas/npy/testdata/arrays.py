"""NumPy's side of TestNumPyBothWays: `write DIR` saves arrays, and `check DIR` reads Go's copies."""
import io
import math
import os
import sys

import numpy as np

TYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex64 complex128"


def array(dtype, shape):
    i = np.arange(math.prod(shape))
    values = {"b": i % 3 == 0, "c": 3 * i - 7 + 1j * i}.get(np.dtype(dtype).kind, 3 * i - 7)
    return values.astype(dtype).reshape(shape)


def cases():
    """Yields each file's name, its array, and its version of the format."""
    for dtype in TYPES.split():
        a = array(dtype, (5, 3, 4))
        swapped = a.astype(a.dtype.newbyteorder(">"))
        yield f"{dtype}-plain", a, None
        yield f"{dtype}-swapped", swapped, (2, 0)
        yield f"{dtype}-fortran", np.asfortranarray(swapped), (3, 0)
    yield "float64-transposed", array("float64", (7, 9)).T.copy().T, None
    shapes = [(), (1,), (1001,), (0,), (3, 0, 2), (12345678901, 0), (1,) * 32]
    # These headers end just before, at and just after a multiple of 64 bytes.
    shapes += [(0,) + (1,) * 12 + (10**digits,) for digits in range(5)]
    for i, shape in enumerate(shapes):
        yield f"float64-shape{i}", array("float64", shape), None


step, directory = sys.argv[1:]
os.chdir(directory)
for name, a, version in cases():
    if step == "write":
        with open(name + ".npy", "wb") as file:
            np.lib.format.write_array(file, a, version)
        continue
    want = np.ascontiguousarray(a, a.dtype.newbyteorder("<"))  # this makes shape () into (1,)
    got = np.load(name + ".npy.go")
    assert got.dtype == want.dtype and np.array_equal(got, want), (name, got, want)
    saved = io.BytesIO()
    np.save(saved, want)
    with open(name + ".npy.go", "rb") as file:
        assert file.read() == saved.getvalue(), f"{name}: not the bytes of numpy.save"

if step == "write":  # what Load must refuse
    np.savez("a.npz", np.zeros(3))
    np.savez("b.npz")
    np.save("c.npy", np.array([{}, None]))
    np.save("d.npy", np.array(["text"]))
    np.save("e.npy", np.zeros(3, "datetime64[s]"))
    np.save("f.npy", np.zeros(3, "float16"))
    np.save("g.npy", np.zeros(3, [("x", "f8"), ("y", "i4")]))
    np.save("h.npy", np.zeros(1, [(f"field{i}", "f8") for i in range(1000)]))
