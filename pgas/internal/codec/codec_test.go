package codec_test

import (
	"bytes"
	"errors"
	"flag"
	"math"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas/internal/codec"
)

// TestMain fixes the property tests' seed, which -rapid.seed overrides.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func encode[T any](t testing.TB, x T) []byte {
	t.Helper()
	data, err := codec.For[T]("test").Append(nil, &x)
	testkit.Must(t, err)
	return data
}

func roundTrip[T any](t testing.TB, x T) {
	t.Helper()
	data, got := append(encode(t, x), "rest"...), x // what got holds must not matter
	rest, err := codec.For[T]("test").Decode(data, &got)
	testkit.Must(t, err)
	testkit.Equal(t, "rest", string(rest), "rest")
	clear(data)
	testkit.Equal(t, "value", got, x)
}

type tree struct {
	label    string
	children []tree
	index    map[string]tree
}

// stamped has promoted marshaling methods, which know nothing of its other field.
type stamped struct {
	time.Time
	note string
}

type everything struct {
	small   int8
	bytes   []byte
	nothing []struct{}
	none    [][0]string
	pair    [2]string
	tree    tree
	sets    map[struct{}]struct{}
	table   map[[2]int16][]string
	address netip.Addr
	stamped stamped
}

var sample = everything{
	-3, []byte{1, 2}, make([]struct{}, 5), make([][0]string, 2), [2]string{"", "é\xff"},
	tree{"root", []tree{{label: "leaf", children: []tree{}}}, map[string]tree{"empty": {index: map[string]tree{}}}},
	map[struct{}]struct{}{{}: {}}, map[[2]int16][]string{{1, 2}: {"a"}, {3, 4}: nil},
	netip.MustParseAddr("fe80::1%zone"), stamped{time.Unix(1e9, 5).UTC(), "kept"},
}

func TestRoundTrip(t *testing.T) {
	roundTrip(t, sample)
	roundTrip(t, everything{})
	roundTrip(t, struct{}{})
	roundTrip(t, strings.Repeat("long", 1<<16))

	type record struct {
		A uint8
		B map[string][]int32
		C [2][]string
		D []struct {
			E bool
			F string
		}
	}
	rapid.Check(t, func(r *rapid.T) { roundTrip(t, rapid.Make[record]().Draw(r, "record")) })
}

func TestRefusedTypesNameTheField(t *testing.T) {
	type inner struct{ Next *int }
	type embeds struct {
		time.Time
		Done chan int
	}
	testkit.Panics(t, func() { codec.For[struct{ list []inner }]("call") }, "call: ", ".list[i].Next is a pointer")
	testkit.Panics(t, func() { codec.For[map[any]int]("call") }, "a key of", "an interface")
	testkit.Panics(t, func() { codec.For[map[int][1]func()]("call") }, "[k][i] is a function")
	testkit.Panics(t, func() { codec.For[embeds]("call") }, "embeds.Done is a channel")
	testkit.Panics(t, func() { codec.For[*time.Time]("call") }, "a pointer")
	testkit.Panics(t, func() { codec.For[unsafe.Pointer]("call") }, "unsafe pointer")
}

type stubborn struct{ _ *int }

var errStubborn = errors.New("stubborn")

func (stubborn) MarshalBinary() ([]byte, error) { return nil, errStubborn }
func (*stubborn) UnmarshalBinary([]byte) error  { return errStubborn }

func refused[T any](t *testing.T, x T, want error) {
	t.Helper()
	data, err := codec.For[T]("test").Append([]byte("before"), &x)
	testkit.Fails(t, err, want)
	testkit.Equal(t, "buffer", string(data), "before")
}

func TestRefusedValues(t *testing.T) {
	cycle := make([]tree, 1)
	cycle[0].children = cycle
	refused(t, cycle, codec.ErrTooDeep)
	refused(t, []stubborn{{}}, errStubborn)

	refused(t, make([]byte, codec.MaxSize), codec.ErrTooLarge) // never touched, so it takes no memory

	_, err := codec.For[stubborn]("test").Decode([]byte{0}, new(stubborn))
	testkit.Fails(t, err, errStubborn, "unmarshal")

	now := time.Now()
	twins := map[time.Time]int{now: 1, now.Round(0): 2} // they differ in what marshaling drops
	_, err = codec.For[map[time.Time]int]("test").Decode(encode(t, twins), &twins)
	testkit.Contains(t, err.Error(), "would be lost")
}

func TestEqualKeysHaveEqualBytes(t *testing.T) {
	type key struct {
		a byte
		f [2]float32
		_ int16
		c complex128
		s [2]string
	}
	keyBytes := func(k *key) []byte {
		data, err := codec.For[key]("test").AppendKey(nil, k)
		testkit.Must(t, err)
		return data
	}
	minus := math.Copysign(0, -1)
	plain, odd := &key{a: 1, s: [2]string{"a", "b"}}, new(key)
	copy(unsafe.Slice((*byte)(unsafe.Pointer(odd)), unsafe.Offsetof(odd.c)), bytes.Repeat([]byte{0xff}, 99))
	odd.a, odd.f, odd.c, odd.s = 1, [2]float32{0, float32(minus)}, complex(minus, minus), [2]string{"a", strings.Clone("b")}
	testkit.Equal(t, "==", *odd == *plain, true)
	testkit.Equal(t, "bytes", keyBytes(odd), keyBytes(plain))
	for _, other := range []key{{a: 1, s: [2]string{"ab", ""}}, {a: 1, c: 1i, s: plain.s}, {a: 1, f: [2]float32{0, 1}, s: plain.s}} {
		testkit.Equal(t, "another key has the same bytes", bytes.Equal(keyBytes(&other), keyBytes(plain)), false)
	}
}

func TestTruncatedInputIsAnError(t *testing.T) {
	data := encode(t, sample)
	for n := range data {
		if _, err := codec.For[everything]("test").Decode(data[:n], new(everything)); err == nil {
			t.Fatalf("%d of %d bytes decode", n, len(data))
		}
	}
}

func TestNestedLengthsShareTheInput(t *testing.T) {
	type nest []nest
	claims := bytes.Repeat([]byte{0x80, 0x20}, 4096) // each level claims 4,095 elements
	allocations := testing.AllocsPerRun(1, func() {
		_, err := codec.For[nest]("test").Decode(claims, new(nest))
		testkit.Fails(t, err, codec.ErrCorrupt)
	})
	testkit.Equal(t, "few levels are allocated", allocations < 50, true)
}

// FuzzDecode requires that no input makes Decode panic, and that what it accepts
// survives another round trip.
func FuzzDecode(f *testing.F) {
	f.Add(encode(f, sample))
	f.Add(encode(f, everything{}))
	f.Add(bytes.Repeat([]byte{0xff}, 40))
	c := codec.For[everything]("test")
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second everything
		if _, err := c.Decode(data, &first); err != nil {
			return
		}
		// Package time reads some times that it cannot write, and DeepEqual would visit each empty element.
		first.stamped.Time, first.nothing = time.Time{}, first.nothing[:min(len(first.nothing), 9)]
		if _, err := c.Decode(encode(t, first), &second); err != nil || !reflect.DeepEqual(first, second) {
			t.Fatalf("%+v came back as %+v, %v", first, second, err)
		}
	})
}
