package dist

// See "Other packages" in package inline.
var (
	_ Array[int]
	_ Mailbox[int]
)
