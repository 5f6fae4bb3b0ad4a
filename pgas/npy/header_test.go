package npy

import (
	"encoding/binary"
	"math/big"
	"slices"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

// FileWith returns a file of version 1 with any text as its header.
func FileWith(text string, elements []byte) []byte {
	return slices.Concat(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(text))), []byte(text), elements)
}

// Other writers than today's NumPy spell a header in their own ways.
var spellings = []string{
	"{'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }    \n",
	`{"shape":(2,3,),"fortran_order":False,"descr":"=f8"}`,
	"{u'descr': u'f8', 'fortran_order': False, 'shape': (2L, 3L), }\n",
	" { 'fortran_order' : False ,\r\n\t'descr' : '<f8' , 'shape' : ( 2 , 3 ) } ",
}

func TestHeaderSpellings(t *testing.T) {
	for _, text := range spellings {
		h, err := parseHeader(FileWith(text, []byte("elements")))
		testkit.Must(t, err)
		testkit.Equal(t, text, h, header{dtype: dtype{kind: 'f', size: 8}, shape: []int{2, 3}, length: 10 + len(text)})
	}
}

// Whatever is accepted lies inside the file, has a size that cannot overflow, and is
// read back the same after it is written.
func FuzzHeader(f *testing.F) {
	for _, text := range spellings {
		f.Add(FileWith(text, nil))
	}
	f.Add(FileWith("{'descr': '>c16', 'fortran_order': True, 'shape': (), }", nil))
	f.Add(FileWith("{'descr': [('x', '<i4')], 'fortran_order': False, 'shape': (0,), }", nil))
	f.Add(FileWith("{'descr': '|b1', 'fortran_order': False, 'shape': (4294967296, 2147483647), }", nil))
	f.Add([]byte(magic + "\x03\x00\x32\x00\x00\x00{'descr':'|u1','fortran_order':True,'shape':(1,)}\n"))
	f.Fuzz(func(t *testing.T, file []byte) {
		h, err := parseHeader(file)
		if err != nil {
			return
		}
		size := big.NewInt(int64(h.dtype.size))
		for _, n := range h.shape {
			size.Mul(size, big.NewInt(int64(n)))
		}
		size.Add(size, big.NewInt(int64(h.length)))
		if h.length > min(len(file), maxPrefix) || !size.IsInt64() || slices.Min(h.shape) < 0 || h.dtype.String() == "" {
			t.Fatalf("accepted %+v", h)
		}
		again, err := parseHeader(h.encode())
		if size.BitLen() < 63 || err == nil { // a longer header may take the file past the limit
			testkit.Must(t, err)
			testkit.Equal(t, "written and read", []any{again.dtype.code(), again.shape, again.length % alignment}, []any{h.dtype.code(), h.shape, 0})
		}
	})
}
