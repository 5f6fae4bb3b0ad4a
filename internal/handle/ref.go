package handle

// A reference packs a PE, a tag and an offset in the heap. The tag comes from
// the object's serial number and is never 0: so no reference is nil, and one that
// has outlived its object is detected unless the tags coincide, 1 time in 4,095.
const (
	offsetBits = 40
	tagBits    = 12
	tags       = 1<<tagBits - 1
)

// Tag returns the tag in references to the object.
func (o *Object) Tag() int { return o.Serial%tags + 1 }

// Ref returns the reference to the target's copy.
func (v Var[T]) Ref() uint64 {
	return uint64(v.pe)<<(tagBits+offsetBits) | uint64(v.obj.Tag())<<offsetBits | uint64(v.obj.Block.Offset+v.Offset())
}

// Unpack takes a reference apart.
func Unpack(ref uint64) (pe, tag, offset int) {
	return int(ref >> (tagBits + offsetBits)), int(ref >> offsetBits & tags), int(ref & (1<<offsetBits - 1))
}
