// The calls to libfabric. Most are inline functions, which cgo cannot call through a
// table. Addresses are integers, since the provider keeps them after a call returns.

#include <stdbool.h>
#include <stdint.h>

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

// The context of an operation: the provider's scratch space, and our name for it.
typedef struct ofi_context {
	struct fi_context2 scratch;
	int id;

	// For a receive, which ofi_poll posts again and again.
	void *buffer, *descriptor;
	size_t size;
	struct ofi_context *next;
} ofi_context;

typedef struct {
	int id; // -1 for an error that belongs to no operation
	int error;
	size_t length;
} ofi_completion;

typedef struct {
	struct fid_mr *mr;
	void *descriptor;
	uint64_t key;
} ofi_registration;

enum { OFI_BATCH = 16, OFI_NAME_MAX = 256 };

typedef struct {
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *ep;
	int wait_fd;           // -1 if the provider has none
	const char *failed;    // the call that ofi_open failed in
	ofi_context *unposted; // a list of receives
	ofi_completion completed[OFI_BATCH];
} ofi_fabric;

// The address of an ofi_fabric, for the calls of a round trip. Given a pointer, cgo would check it against Go's heap.
typedef uintptr_t ofi_handle;

// Returns whether the program is linked statically, in which case dlopen may crash it.
bool ofi_is_static(void);

// Returns whether the library was loaded, and otherwise the loader's message in why.
bool ofi_load(const char *path, char *why, size_t size);
bool ofi_is_loaded(const char *path);
uint32_t ofi_version(void);
const char *ofi_strerror(int error);
void ofi_free_offers(struct fi_info *offers);
void ofi_ip_address(const struct fi_info *offer, char *text); // at most OFI_NAME_MAX bytes; none if it has none

// These return a negated error number on failure, as libfabric does.
int ofi_offers(struct fi_info **offers); // the best comes first
int ofi_open(ofi_fabric *f, const struct fi_info *offer);
int ofi_name(ofi_fabric *f, void *name); // returns its length
int ofi_insert(ofi_fabric *f, const void *name, fi_addr_t *address);
int ofi_register(ofi_fabric *f, uintptr_t memory, size_t size, uint64_t access, uint64_t key, ofi_registration *r);
int ofi_deregister(struct fid_mr *mr);
int ofi_inject(ofi_handle fabric, fi_addr_t to, uintptr_t memory, size_t size);
int ofi_send(ofi_fabric *f, fi_addr_t to, uintptr_t memory, size_t size, void *descriptor, ofi_context *context);
int ofi_transfer(ofi_fabric *f, bool write, fi_addr_t peer, uintptr_t memory, size_t size, void *descriptor, uint64_t remote,
                 uint64_t key, ofi_context *context);

// Posts the unposted receives, drives the provider, and returns how many operations it has put in
// completed. The buffer of a receive among them keeps its message until the next call.
int ofi_poll(ofi_handle fabric);

// The endpoint must be closed before its buffers are deregistered, and the rest after that.
void ofi_close_endpoint(ofi_fabric *f);
void ofi_close(ofi_fabric *f);

bool ofi_may_block(ofi_fabric *f);
void ofi_describe(ofi_fabric *f, const void *name, char *text); // at most OFI_NAME_MAX bytes
