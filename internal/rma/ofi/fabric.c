//go:build libfabric && cgo

#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for RTLD_DEFAULT

#include "fabric.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>

#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>

// The library's entry points. All other calls go through the objects that these return.
static struct {
	__typeof__(fi_version) *version;
	__typeof__(fi_getinfo) *getinfo;
	__typeof__(fi_dupinfo) *dupinfo;
	__typeof__(fi_freeinfo) *freeinfo;
	__typeof__(fi_fabric) *fabric;
	__typeof__(fi_strerror) *strerror;
} lib;

// libfabric 2 leaks a few bytes when two PEs connect to each other at once, and LeakSanitizer would fail the job for that.
// So that is off during any call that may work on a connection.
static void (*lsan_disable)(void), (*lsan_enable)(void);

#define WITHOUT_LSAN(call) \
	({ \
		if (lsan_disable) lsan_disable(); \
		int returned = call; \
		if (lsan_enable) lsan_enable(); \
		returned; \
	})

// Some providers, and libraries that they link, take over SIGSEGV, SIGINT and others as
// they load or start. A nil dereference would then kill the process, and not panic.
typedef struct {
	struct sigaction of[32];
} handlers;

static void save(handlers *h) {
	for (int s = 1; s < 32; s++) sigaction(s, NULL, &h->of[s]);
}

static void restore(const handlers *h) {
	for (int s = 1; s < 32; s++) {
		struct sigaction now;
		if (sigaction(s, NULL, &now) == 0 && now.sa_handler != h->of[s].sa_handler) sigaction(s, &h->of[s], NULL);
	}
}

bool ofi_is_static(void) { return !dlsym(RTLD_DEFAULT, "dlopen"); }

bool ofi_load(const char *path, char *why, size_t size) {
	lsan_disable = dlsym(RTLD_DEFAULT, "__lsan_disable");
	lsan_enable = dlsym(RTLD_DEFAULT, "__lsan_enable");

	handlers saved;
	save(&saved);
	void *library = dlopen(path, RTLD_NOW);
	restore(&saved);

#define FIND(name) (lib.name = dlsym(library, "fi_" #name))
	if (library && FIND(version) && FIND(getinfo) && FIND(dupinfo) && FIND(freeinfo) && FIND(fabric) && FIND(strerror)) return true;
	snprintf(why, size, "%s", dlerror());
	return false;
}

bool ofi_is_loaded(const char *path) {
	void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
	if (library) dlclose(library);
	return library != NULL;
}

uint32_t ofi_version(void) { return lib.version(); }

const char *ofi_strerror(int error) { return lib.strerror(error); }

int ofi_offers(struct fi_info **offers) {
	struct fi_info *hints = lib.dupinfo(NULL);
	if (!hints) return -FI_ENOMEM;
	hints->caps = FI_MSG | FI_RMA | FI_REMOTE_COMM;
	hints->mode = FI_CONTEXT | FI_CONTEXT2;
	hints->ep_attr->type = FI_EP_RDM;
	hints->domain_attr->threading = FI_THREAD_SAFE; // for ofi_may_block
	hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
	hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
	hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;

	uint32_t version = FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION);
	if (lib.version() < version) version = lib.version();
	handlers saved;
	save(&saved);
	int result = lib.getinfo(version, NULL, NULL, 0, hints, offers);
	restore(&saved);
	lib.freeinfo(hints);
	return result;
}

void ofi_free_offers(struct fi_info *offers) { lib.freeinfo(offers); }

void ofi_ip_address(const struct fi_info *offer, char *text) {
	const struct sockaddr *address = offer->src_addr;
	uint32_t format = offer->addr_format;
	if (!address || (format != FI_SOCKADDR && format != FI_SOCKADDR_IN && format != FI_SOCKADDR_IN6)) return;
	if (address->sa_family == AF_INET) inet_ntop(AF_INET, &((struct sockaddr_in *)offer->src_addr)->sin_addr, text, OFI_NAME_MAX);
	if (address->sa_family == AF_INET6) inet_ntop(AF_INET6, &((struct sockaddr_in6 *)offer->src_addr)->sin6_addr, text, OFI_NAME_MAX);
}

static int open_queue(ofi_fabric *f) {
	struct fi_cq_attr attr = {.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
	if (fi_cq_open(f->domain, &attr, &f->cq, NULL) == 0) {
		if (fi_control(&f->cq->fid, FI_GETWAIT, &f->wait_fd) == 0) return 0;
		fi_close(&f->cq->fid);
		f->cq = NULL;
	}
	f->wait_fd = -1;
	attr.wait_obj = FI_WAIT_NONE;
	return fi_cq_open(f->domain, &attr, &f->cq, NULL);
}

static int open_endpoint(ofi_fabric *f) {
#define STEP(name, call) \
	do { \
		int result = call; \
		f->failed = name; \
		if (result) return result; \
	} while (0)

	struct fi_av_attr av = {.type = FI_AV_UNSPEC};
	STEP("fi_dupinfo", f->info ? 0 : -FI_ENOMEM);
	STEP("fi_fabric", lib.fabric(f->info->fabric_attr, &f->fabric, NULL));
	STEP("fi_domain", fi_domain(f->fabric, f->info, &f->domain, NULL));
	STEP("fi_av_open", fi_av_open(f->domain, &av, &f->av, NULL));
	STEP("fi_cq_open", open_queue(f));
	STEP("fi_endpoint", fi_endpoint(f->domain, f->info, &f->ep, NULL));
	STEP("fi_ep_bind", fi_ep_bind(f->ep, &f->av->fid, 0));
	STEP("fi_ep_bind", fi_ep_bind(f->ep, &f->cq->fid, FI_TRANSMIT | FI_RECV));
	STEP("fi_enable", fi_enable(f->ep));
	return 0;
}

int ofi_open(ofi_fabric *f, const struct fi_info *offer) {
	f->info = lib.dupinfo(offer);
	handlers saved;
	save(&saved);
	int result = open_endpoint(f);
	restore(&saved);
	return result;
}

void ofi_close_endpoint(ofi_fabric *f) {
	if (f->ep) fi_close(&f->ep->fid);
	f->ep = NULL;
}

void ofi_close(ofi_fabric *f) {
	ofi_close_endpoint(f);
	if (f->cq) fi_close(&f->cq->fid);
	if (f->av) fi_close(&f->av->fid);
	if (f->domain) fi_close(&f->domain->fid);
	if (f->fabric) fi_close(&f->fabric->fid);
	lib.freeinfo(f->info);
}

int ofi_name(ofi_fabric *f, void *name) {
	size_t size = OFI_NAME_MAX;
	int result = fi_getname(&f->ep->fid, name, &size);
	return result ? result : (int)size;
}

int ofi_insert(ofi_fabric *f, const void *name, fi_addr_t *address) {
	int inserted = fi_av_insert(f->av, name, 1, address, 0, NULL);
	return inserted == 0 ? -FI_EADDRNOTAVAIL : inserted;
}

int ofi_register(ofi_fabric *f, uintptr_t memory, size_t size, uint64_t access, uint64_t key, ofi_registration *r) {
	struct fid_mr *mr;
	int result = fi_mr_reg(f->domain, (void *)memory, size, access, 0, key, 0, &mr, NULL);
	if (result) return result;
	if (f->info->domain_attr->mr_mode & FI_MR_ENDPOINT) {
		result = fi_mr_bind(mr, &f->ep->fid, 0);
		if (result == 0) result = fi_mr_enable(mr);
	}
	if (result) {
		fi_close(&mr->fid);
		return result;
	}
	*r = (ofi_registration){mr, fi_mr_desc(mr), fi_mr_key(mr)};
	return 0;
}

int ofi_deregister(struct fid_mr *mr) { return fi_close(&mr->fid); }

int ofi_inject(ofi_handle fabric, fi_addr_t to, uintptr_t memory, size_t size) {
	return WITHOUT_LSAN(fi_inject(((ofi_fabric *)fabric)->ep, (void *)memory, size, to));
}

int ofi_send(ofi_fabric *f, fi_addr_t to, uintptr_t memory, size_t size, void *descriptor, ofi_context *context) {
	return WITHOUT_LSAN(fi_send(f->ep, (void *)memory, size, descriptor, to, context));
}

int ofi_transfer(ofi_fabric *f, bool write, fi_addr_t peer, uintptr_t memory, size_t size, void *descriptor, uint64_t remote,
                 uint64_t key, ofi_context *context) {
	struct iovec here = {(void *)memory, size};
	struct fi_rma_iov there = {remote, size, key};
	struct fi_msg_rma message = {
	    .msg_iov = &here, .desc = &descriptor, .iov_count = 1, .addr = peer, .rma_iov = &there, .rma_iov_count = 1, .context = context};
	// By default, a write completes before its bytes are in the target's memory. On verbs it does even so.
	return WITHOUT_LSAN(write ? fi_writemsg(f->ep, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE) : fi_readmsg(f->ep, &message, FI_COMPLETION));
}

static int post_receives(ofi_fabric *f) {
	for (ofi_context *c; (c = f->unposted); f->unposted = c->next) {
		int result = fi_recv(f->ep, c->buffer, c->size, c->descriptor, FI_ADDR_UNSPEC, c);
		if (result) return result == -FI_EAGAIN ? 0 : result;
	}
	return 0;
}

static ofi_completion complete(ofi_fabric *f, ofi_context *c, int error, size_t length) {
	if (c && c->buffer) {
		c->next = f->unposted;
		f->unposted = c;
	}
	return (ofi_completion){c ? c->id : -1, error, length};
}

int ofi_poll(ofi_handle fabric) {
	ofi_fabric *f = (ofi_fabric *)fabric;

	// Buffers go back only now, so that the reply to their message has not waited for that.
	int n = post_receives(f);
	if (n) return n;

	struct fi_cq_msg_entry entries[OFI_BATCH];
	n = WITHOUT_LSAN(fi_cq_read(f->cq, entries, OFI_BATCH));
	if (n == -FI_EAVAIL) {
		// A newer library may fill in a longer entry than these headers know.
		struct {
			struct fi_cq_err_entry entry;
			uint64_t slack[8];
		} failed = {0};
		n = WITHOUT_LSAN(fi_cq_readerr(f->cq, &failed.entry, 0));
		if (n > 0) f->completed[0] = complete(f, failed.entry.op_context, failed.entry.err ? failed.entry.err : FI_EOTHER, 0);
	} else {
		for (int i = 0; i < n; i++) f->completed[i] = complete(f, entries[i].op_context, 0, entries[i].len);
	}
	return n == -FI_EAGAIN ? 0 : n;
}

bool ofi_may_block(ofi_fabric *f) {
	struct fid *queue = &f->cq->fid;
	return f->wait_fd < 0 || WITHOUT_LSAN(fi_trywait(f->fabric, &queue, 1)) != -FI_EAGAIN;
}

void ofi_describe(ofi_fabric *f, const void *name, char *text) {
	size_t size = OFI_NAME_MAX - 1;
	fi_av_straddr(f->av, name, text, &size);
}
