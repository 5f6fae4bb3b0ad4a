package pgas

// See "Other packages" in package inline.
var (
	_ Var[int]
	_ Array[int]
)
