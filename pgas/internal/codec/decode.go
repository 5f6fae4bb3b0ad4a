package codec

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
)

// decoder fills in zero values. It checks every length, so the worst that corrupt
// input can give is an error or a wrong value.
type decoder struct {
	data  []byte
	depth int

	// Each element of a slice or a map takes some bytes that belong to no other
	// element, not even one inside it. budget is the input not yet claimed in that
	// way, which keeps the memory allocated in proportion to the input.
	budget int
}

func (d *decoder) take(n int) (b []byte, err error) {
	if n > len(d.data) {
		return nil, ErrCorrupt
	}
	b, d.data = d.data[:n], d.data[n:]
	return b, nil
}

func (d *decoder) number() (int, error) {
	n, size := binary.Uvarint(d.data)
	if size <= 0 || n > math.MaxInt {
		return 0, ErrCorrupt
	}
	d.data = d.data[size:]
	return int(n), nil
}

func (d *decoder) counted() ([]byte, error) {
	n, err := d.number()
	if err != nil {
		return nil, err
	}
	return d.take(n)
}

func (d *decoder) value(p *plan, at address) error {
	switch p.form {
	case flat:
		return d.elements(p, at, 1)
	case text:
		b, err := d.counted()
		*as[string](at) = string(b)
		return err
	case slice:
		return d.slice(p, at)
	case goMap:
		return d.goMap(p, at)
	case array:
		if p.typ.Len() == 0 {
			_, err := d.take(1)
			return err
		}
		return d.elements(p.elem, at, p.typ.Len())
	case structure:
		for _, f := range p.fields {
			if err := d.value(f.plan, at.plus(f.offset)); err != nil {
				return err
			}
		}
		return nil
	default:
		b, err := d.counted()
		if err != nil {
			return err
		}
		// Methods that keep their argument are common, though the interface forbids it.
		if err := at.reflected(p).Interface().(encoding.BinaryUnmarshaler).UnmarshalBinary(bytes.Clone(b)); err != nil {
			return fmt.Errorf("unmarshal a %v: %w", p.typ, err)
		}
		return nil
	}
}

// enter starts a slice or a map whose elements take at least each bytes. It returns
// their number, after which the caller decrements depth; or -1 for nil or an error.
func (d *decoder) enter(each int) (n int, err error) {
	if n, err = d.number(); n == 0 {
		return -1, err
	}
	n--
	d.depth++
	switch {
	case d.depth > MaxDepth:
		return -1, ErrTooDeep
	case each > 0 && n > d.budget/each:
		return -1, ErrCorrupt
	}
	d.budget -= n * each
	return n, nil
}

func (d *decoder) slice(p *plan, at address) error {
	n, err := d.enter(p.elem.least)
	if n < 0 {
		return err
	}
	if s := at.reflected(p).Elem(); n == 0 {
		s.Set(reflect.MakeSlice(p.typ, 0, 0))
	} else {
		s.Grow(n) // MakeSlice would allocate a header too
		s.SetLen(n)
	}
	first, _ := at.elements()
	err = d.elements(p.elem, first, n)
	d.depth--
	return err
}

func (d *decoder) elements(elem *plan, first address, n int) error {
	if elem.form == flat {
		b, err := d.take(n * elem.size)
		copy(first.bytes(len(b)), b)
		return err
	}
	for i := range n {
		if err := d.value(elem, first.plus(i*elem.size)); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) goMap(p *plan, at address) error {
	n, err := d.enter(p.key.least + p.elem.least)
	if n < 0 {
		return err
	}
	if p.key.size == 0 && n > 1 { // such keys are all equal, and may cost no budget
		return ErrCorrupt
	}
	m := reflect.MakeMapWithSize(p.typ, n)
	key, keyAt := newVariable(p.key)
	elem, elemAt := newVariable(p.elem)
	for range n {
		key.SetZero()
		elem.SetZero()
		if err := d.value(p.key, keyAt); err != nil {
			return err
		}
		if err := d.value(p.elem, elemAt); err != nil {
			return err
		}
		m.SetMapIndex(key, elem)
	}
	if m.Len() != n {
		return fmt.Errorf("different keys of a %v are equal once decoded, so an entry would be lost", p.typ)
	}
	at.reflected(p).Elem().Set(m)
	d.depth--
	return nil
}
