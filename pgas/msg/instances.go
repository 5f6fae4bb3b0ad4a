package msg

// See "Other packages" in package inline.
var _ = Send[int]
