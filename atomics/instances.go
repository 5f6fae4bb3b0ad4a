package atomics

// See "Other packages" in package inline.
var _, _, _, _, _, _ = Load[int], Swap[int], CompareSwap[int], FetchAdd[int], Xor[int], Min[float32]
