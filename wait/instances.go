package wait

// See "Other packages" in package inline.
var _, _, _ = Until[int], Test[int], NewSet[int]
