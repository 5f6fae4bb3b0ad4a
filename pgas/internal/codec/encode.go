package codec

import (
	"encoding"
	"encoding/binary"
	"fmt"
	"reflect"
)

type encoder struct {
	buf   []byte
	limit int // of len(buf)
	depth int
}

func (e *encoder) bytes(b []byte) error {
	if len(b) > e.limit-len(e.buf) {
		return ErrTooLarge
	}
	e.buf = append(e.buf, b...)
	return nil
}

func (e *encoder) number(n uint64) error {
	e.buf = binary.AppendUvarint(e.buf, n)
	if len(e.buf) > e.limit {
		return ErrTooLarge
	}
	return nil
}

func (e *encoder) counted(b []byte) error {
	if err := e.number(uint64(len(b))); err != nil {
		return err
	}
	return e.bytes(b)
}

func (e *encoder) value(p *plan, at address) error {
	switch p.form {
	case flat:
		return e.bytes(at.bytes(p.size))
	case text:
		return e.counted(stringBytes(*as[string](at)))
	case slice:
		return e.slice(p, at)
	case goMap:
		return e.goMap(p, at)
	case array:
		if p.typ.Len() == 0 {
			return e.number(0)
		}
		return e.elements(p.elem, at, p.typ.Len())
	case structure:
		for _, f := range p.fields {
			if err := e.value(f.plan, at.plus(f.offset)); err != nil {
				return err
			}
		}
		return nil
	default:
		data, err := at.reflected(p).Interface().(encoding.BinaryMarshaler).MarshalBinary()
		if err != nil {
			return fmt.Errorf("marshal a %v: %w", p.typ, err)
		}
		return e.counted(data)
	}
}

// enter starts a slice or a map of n elements. The caller decrements depth after it.
func (e *encoder) enter(n int) error {
	e.depth++
	if e.depth > MaxDepth {
		return ErrTooDeep
	}
	return e.number(uint64(n) + 1)
}

func (e *encoder) slice(p *plan, at address) error {
	first, n := at.elements()
	if first == (address{}) {
		return e.number(0)
	}
	if err := e.enter(n); err != nil {
		return err
	}
	err := e.elements(p.elem, first, n)
	e.depth--
	return err
}

func (e *encoder) elements(elem *plan, first address, n int) error {
	if elem.form == flat {
		return e.bytes(first.bytes(n * elem.size))
	}
	for i := range n {
		if err := e.value(elem, first.plus(i*elem.size)); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) goMap(p *plan, at address) error {
	m := at.reflected(p).Elem()
	if m.IsNil() {
		return e.number(0)
	}
	if err := e.enter(m.Len()); err != nil {
		return err
	}
	key, keyAt := newVariable(p.key)
	elem, elemAt := newVariable(p.elem)
	for pair := m.MapRange(); pair.Next(); {
		key.SetIterKey(pair)
		elem.SetIterValue(pair)
		if err := e.value(p.key, keyAt); err != nil {
			return err
		}
		if err := e.value(p.elem, elemAt); err != nil {
			return err
		}
	}
	e.depth--
	return nil
}

// key is value without what == ignores: padding, blank fields and the sign of zero.
func (e *encoder) key(p *plan, at address) error {
	if p.bitwise || p.form == text || p.form == marshaled {
		return e.value(p, at)
	}
	switch p.typ.Kind() {
	case reflect.Float32, reflect.Complex64:
		return floatKey[float32](e, at, 4, p.size)
	case reflect.Float64, reflect.Complex128:
		return floatKey[float64](e, at, 8, p.size)
	case reflect.Array:
		for i := range p.typ.Len() {
			if err := e.key(p.elem, at.plus(i*p.elem.size)); err != nil {
				return err
			}
		}
	case reflect.Struct:
		for _, f := range p.fields {
			if f.blank {
				continue
			}
			if err := e.key(f.plan, at.plus(f.offset)); err != nil {
				return err
			}
		}
	}
	return nil
}

// floatKey appends the floats of the given width in size bytes, with 0 for -0.
func floatKey[F float32 | float64](e *encoder, at address, width, size int) error {
	var zero [8]byte
	for offset := 0; offset < size; offset += width {
		bits := at.plus(offset).bytes(width)
		if *as[F](at.plus(offset)) == 0 {
			bits = zero[:width]
		}
		if err := e.bytes(bits); err != nil {
			return err
		}
	}
	return nil
}
