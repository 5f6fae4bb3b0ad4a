//go:build libfabric && cgo

package ofi

/*
#cgo linux LDFLAGS: -ldl
#include <stdlib.h>
#include "fabric.h"
*/
import "C"

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/mem"
)

// fabric is a libfabric endpoint with its completion queue. It lasts as long as the
// process. This is the only Go file that names C.
type fabric struct {
	c          *C.ofi_fabric
	handle     C.ofi_handle
	provider   string
	protocol   string // endpoints can talk only if this is the same
	name       []byte // the endpoint's address
	waitFD     int    // negative if the provider has none
	maxInject  int
	maxMessage int

	registersBuffers bool // messages must lie in registered memory
	virtualAddresses bool // RMA names memory by its address, and not by an offset
	keyMask          uint64

	// offersWindows is whether a vast, sparse mapping can be registered under a key of our
	// choice. Elsewhere that would pin it all, or leave it behind a key that can be guessed.
	offersWindows bool
	pinsWindows   bool // it is a card on which RDMA has been tested

	operations []*operation // by id
}

// operation is the context of one send, receive or RMA at a time.
type operation struct {
	context      *C.ofi_context
	buffer       []byte // in C's memory; nil for RMA, and for a send that has long been idle
	registration        // of the buffer, if the provider needs that

	peer *peer // nil for a receive

	// For a send.
	length int
	inject bool

	part // for RMA
}

type (
	fabricAddress = C.fi_addr_t
	descriptor    = unsafe.Pointer
)

// registration is memory that the provider knows.
type registration struct {
	region     *C.struct_fid_mr
	descriptor descriptor
	key        uint64
}

// access is what memory is registered for.
type access uint64

const (
	// rxm lets peers read what is registered for sends. So receives, which are decrypted in place, have their own.
	forSends     access = C.FI_SEND
	forReceives  access = C.FI_RECV
	forTransfers access = C.FI_READ | C.FI_WRITE
	forPeers     access = C.FI_REMOTE_READ | C.FI_REMOTE_WRITE
)

// errno is one of libfabric's error numbers.
type errno int

const errAgain = errno(C.FI_EAGAIN)

const maxCompletions = C.OFI_BATCH // in one poll

func (e errno) Error() string { return C.GoString(C.ofi_strerror(C.int(e))) }

func check(result C.int) error {
	if result < 0 {
		return errno(-result)
	}
	return nil
}

func libraryName() string {
	if runtime.GOOS == "darwin" {
		return "libfabric.1.dylib"
	}
	return "libfabric.so.1"
}

func isLoaded(path string) bool {
	cPath := C.CString(cmp.Or(path, libraryName()))
	defer C.free(unsafe.Pointer(cPath))
	return bool(!C.ofi_is_static() && C.ofi_is_loaded(cPath))
}

func load(path string) error {
	if C.ofi_is_static() {
		return errors.New("this program is linked statically, so it cannot load libfabric and run on several hosts: build it without -static")
	}
	name := libraryName()
	cPath := C.CString(cmp.Or(path, name))
	defer C.free(unsafe.Pointer(cPath))
	var why [512]C.char
	if !C.ofi_load(cPath, &why[0], C.size_t(len(why))) {
		return fmt.Errorf("cannot load libfabric (%s): install it on every host, or set PGAS_LIBFABRIC to the path of %s", C.GoString(&why[0]), name)
	}
	return nil
}

func libraryVersion() uint32 { return uint32(C.ofi_version()) }

// offer is one of the ways to reach other hosts that libfabric lists.
type offer struct {
	provider, network, device string
	speed                     uint64     // of the link, in bits a second, if it is known
	address                   netip.Addr // if the provider has IP addresses
	info                      *C.struct_fi_info
}

func (o offer) String() string {
	if !o.address.IsValid() {
		return fmt.Sprintf("%s on %s", o.provider, o.device)
	}
	return fmt.Sprintf("%s on %s (%v)", o.provider, o.device, o.address)
}

// listOffers loads libfabric and returns its offers, the best first. They last until free is called.
func listOffers(library string) (offers []offer, free func(), err error) {
	if err := load(library); err != nil {
		return nil, nil, err
	}
	var list *C.struct_fi_info
	if err := check(C.ofi_offers(&list)); err != nil {
		return nil, nil, fmt.Errorf("libfabric has no provider of reliable messages and RMA between hosts, with FI_PROVIDER=%q (%w): "+
			"check that a network interface is up, and set FI_PROVIDER to tcp or another that fi_info lists", os.Getenv("FI_PROVIDER"), err)
	}
	for info := list; info != nil; info = info.next {
		var text [C.OFI_NAME_MAX]C.char
		C.ofi_ip_address(info, &text[0])
		address, _ := netip.ParseAddr(C.GoString(&text[0])) // or else it has none
		o := offer{
			provider: C.GoString(info.fabric_attr.prov_name), network: C.GoString(info.fabric_attr.name),
			device: C.GoString(info.domain_attr.name), address: address, info: info,
		}
		if info.nic != nil && info.nic.link_attr != nil {
			o.speed = uint64(info.nic.link_attr.speed)
		}
		offers = append(offers, o)
	}
	return offers, func() { C.ofi_free_offers(list) }, nil
}

func openFabric(o offer) (*fabric, error) {
	c := (*C.ofi_fabric)(C.calloc(1, C.sizeof_ofi_fabric))
	if err := check(C.ofi_open(c, o.info)); err != nil {
		C.ofi_close(c)
		return nil, fmt.Errorf("cannot start libfabric (%s: %w): check any interface or range of ports that an FI_ variable names, "+
			"or set FI_LOG_LEVEL=warn to see why, or FI_PROVIDER to try another provider", C.GoString(c.failed), err)
	}

	name := make([]byte, C.OFI_NAME_MAX)
	length := C.ofi_name(c, unsafe.Pointer(&name[0]))
	if err := check(length); err != nil {
		C.ofi_close(c)
		return nil, fmt.Errorf("libfabric gives this PE no address: %w", err)
	}
	provider, domain := o.provider, c.info.domain_attr
	protocol := fmt.Sprintf("%s %d %d", provider, c.info.ep_attr.protocol, c.info.addr_format)
	if provider == verbsProvider {
		protocol += " " + cmp.Or(os.Getenv("FI_OFI_RXM_BUFFER_SIZE"), "16384") // rxm refuses a peer with another
	}
	return &fabric{
		c: c, handle: C.ofi_handle(uintptr(unsafe.Pointer(c))),
		provider: provider, name: name[:length], waitFD: int(c.wait_fd),
		protocol:         protocol,
		pinsWindows:      provider == verbsProvider,
		maxInject:        int(c.info.tx_attr.inject_size),
		maxMessage:       int(min(c.info.ep_attr.max_msg_size, 1<<30)),
		registersBuffers: domain.mr_mode&C.FI_MR_LOCAL != 0,
		virtualAddresses: domain.mr_mode&C.FI_MR_VIRT_ADDR != 0,
		keyMask:          1<<(8*min(domain.mr_key_size, 8)) - 1,
		offersWindows:    domain.mr_mode&(C.FI_MR_LOCAL|C.FI_MR_ALLOCATED|C.FI_MR_PROV_KEY) == 0 && domain.mr_key_size >= 8,
	}, nil
}

// close gives up an endpoint that has not been used.
func (f *fabric) close() {
	C.ofi_close_endpoint(f.c)
	for _, op := range f.operations {
		if op.region != nil {
			f.deregister(op.registration)
			_ = unix.Munmap(op.buffer) // fails only for a slice that is no mapping
		} else {
			op.free()
		}
	}
	C.ofi_close(f.c)
}

// newOperation returns an operation, with a buffer unless size is 0.
func (f *fabric) newOperation(size int, use access) (op *operation, err error) {
	op = &operation{}
	switch {
	case size == 0:
	case f.registersBuffers:
		// It has its pages to itself, since libibverbs may hide them from a child of fork.
		if op.buffer, err = unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON); err != nil {
			return nil, fmt.Errorf("no memory for a network buffer: %w", err)
		}
		if op.registration, err = f.register(op.buffer, use); err != nil {
			_ = unix.Munmap(op.buffer) // fails only for a slice that is no mapping
			return nil, err
		}
	default:
		op.allocate(size)
	}
	op.context = (*C.ofi_context)(C.malloc(C.sizeof_ofi_context))
	*op.context = C.ofi_context{id: C.int(len(f.operations))}
	f.operations = append(f.operations, op)
	return op, nil
}

func (op *operation) allocate(size int) {
	op.buffer = unsafe.Slice((*byte)(C.malloc(C.size_t(size))), size)
}

// free releases the buffer, if there is one.
func (op *operation) free() {
	if op.buffer != nil {
		C.free(unsafe.Pointer(&op.buffer[0]))
		op.buffer = nil
	}
}

// register makes memory known to the provider, under a random key if it lets us choose.
func (f *fabric) register(memory []byte, use access) (registration, error) {
	var key uint64
	rand.Read(mem.Bytes(mem.One(&key)))
	var r C.ofi_registration
	if err := check(C.ofi_register(f.c, start(memory), size(memory), C.uint64_t(use), C.uint64_t(key&f.keyMask), &r)); err != nil {
		return registration{}, fmt.Errorf("libfabric cannot register memory (%w): raise `ulimit -l`", err)
	}
	return registration{r.mr, r.descriptor, uint64(r.key)}, nil
}

// deregister fails only for memory that is bound to something. Then the card may still reach it, and nothing is safe.
func (f *fabric) deregister(r registration) {
	if err := check(C.ofi_deregister(r.region)); err != nil {
		panic(fmt.Sprint("libfabric cannot deregister memory: ", err))
	}
}

func start(memory []byte) C.uintptr_t { return C.uintptr_t(mem.Address(memory)) }
func size(memory []byte) C.size_t     { return C.size_t(len(memory)) }

func (f *fabric) insert(name []byte) (address fabricAddress, err error) {
	err = check(C.ofi_insert(f.c, pad(name), &address))
	return address, err
}

// send starts to send an operation's buffer. One that is injected has no completion.
func (f *fabric) send(to fabricAddress, op *operation) error {
	if op.inject {
		return check(C.ofi_inject(f.handle, to, start(op.buffer), C.size_t(op.length)))
	}
	return check(C.ofi_send(f.c, to, start(op.buffer), C.size_t(op.length), op.descriptor, op.context))
}

// addReceive has the polls to come keep one more buffer posted.
func (f *fabric) addReceive(length int) error {
	op, err := f.newOperation(length, forReceives)
	if err != nil {
		return err
	}
	c := op.context
	c.buffer, c.size, c.descriptor = unsafe.Pointer(&op.buffer[0]), size(op.buffer), op.descriptor
	c.next, f.c.unposted = f.c.unposted, c
	return nil
}

// transfer starts an RMA write or read. The local memory must not move meanwhile.
func (f *fabric) transfer(peer fabricAddress, op *operation, write bool, local []byte, d descriptor, remote, key uint64) error {
	return check(C.ofi_transfer(f.c, C.bool(write), peer, start(local), size(local), d, C.uint64_t(remote), C.uint64_t(key), op.context))
}

// poll drives the provider, and returns how many operations have ended, or a negated errno. A
// receive's buffer keeps its message until the next poll. This is short, so as to be inlined.
func (f *fabric) poll() int { return int(C.ofi_poll(f.handle)) }

// ended returns one of the operations of the last poll, or nil for an error that belongs to none.
func (f *fabric) ended(i int) (op *operation, length int, err error) {
	c := &f.c.completed[i]
	if c.id >= 0 {
		op = f.operations[c.id]
	}
	return op, int(c.length), check(-c.error)
}

// mayBlock reports whether waitFD will signal all new work. Any goroutine may call it.
func (f *fabric) mayBlock() bool { return bool(C.ofi_may_block(f.c)) }

// describe returns an endpoint's name as text.
func (f *fabric) describe(name []byte) string {
	var text [C.OFI_NAME_MAX]C.char
	C.ofi_describe(f.c, pad(name), &text[0])
	return C.GoString(&text[0])
}

// pad lengthens a name, since a provider reads as much as its format says.
func pad(name []byte) unsafe.Pointer {
	padded := new([C.OFI_NAME_MAX]byte)
	copy(padded[:], name)
	return unsafe.Pointer(padded)
}
