/* What libfabric's tcp provider allows with no library above it: one process on each of the test
 * hosts host1 and host2, which find each other through files. Usage: BENCH_FILE=PREFIX fabric_limit [workload...] */
#include <dlfcn.h>
#include <limits.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <unistd.h>
#include "timing.h"

enum { MIB = 1 << 20, WORD = 8 };

static struct fid_ep *endpoint;
static struct fid_cq *queue;
static struct fid_av *addresses;
static fi_addr_t peer;
static char *inbox, *outbox;
static long arrived, taken, sent;

#define MUST(call) do { long code = (call); if (code < 0) fprintf(stderr, "%s: error %ld\n", #call, code), exit(1); } while (0)

/* One receive is always posted, so that no message arrives unexpected. */
static void post_receive(void) { MUST(fi_recv(endpoint, inbox, MIB, NULL, FI_ADDR_UNSPEC, inbox)); }

static void poll_once(void) {
    struct fi_cq_entry entry;
    long got = fi_cq_read(queue, &entry, 1);
    if (got == -FI_EAGAIN) return;
    MUST(got);
    if (entry.op_context == inbox) arrived++, post_receive();
    else sent++;
}

static void transmit(size_t bytes) {
    long status, target = sent + (bytes > WORD);
    for (;; poll_once()) {
        status = bytes > WORD ? fi_send(endpoint, outbox, bytes, NULL, peer, outbox) : fi_inject(endpoint, outbox, bytes, peer);
        if (status != -FI_EAGAIN) break;
    }
    MUST(status);
    while (sent < target) poll_once();
}

static void receive(void) {
    for (taken++; arrived < taken;) poll_once();
}

static void round_trip(size_t there, size_t back) {
    if (me == 0) transmit(there), receive();
    else receive(), transmit(back);
}

static void barrier(void) { transmit(WORD), receive(); }

static double from_first(double value) {
    round_trip(WORD, WORD); /* after which nothing else is on its way to the inbox */
    memcpy(outbox, &value, WORD);
    if (me == 0) return transmit(WORD), receive(), value;
    receive();
    memcpy(&value, inbox, WORD);
    return transmit(WORD), value;
}

static void open_endpoint(void) {
    const char *path = getenv("PGAS_LIBFABRIC");
    void *library = dlopen(path && *path ? path : "libfabric.so.1", RTLD_NOW);
    if (!library) fprintf(stderr, "%s\n", dlerror()), exit(1);
#define LOADED(name) ((__typeof__(name) *)dlsym(library, #name))
    struct fi_info *hints = LOADED(fi_dupinfo)(NULL), *info;
    hints->caps = FI_MSG;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->name = "eth0";
    hints->fabric_attr->prov_name = "tcp";
    MUST(LOADED(fi_getinfo)(FI_VERSION(1, 17), NULL, NULL, 0, hints, &info));

    struct fid_fabric *fabric;
    struct fid_domain *domain;
    MUST(LOADED(fi_fabric)(info->fabric_attr, &fabric, NULL));
    MUST(fi_domain(fabric, info, &domain, NULL));
    MUST(fi_cq_open(domain, &(struct fi_cq_attr){.format = FI_CQ_FORMAT_CONTEXT}, &queue, NULL));
    MUST(fi_av_open(domain, &(struct fi_av_attr){.type = FI_AV_TABLE}, &addresses, NULL));
    MUST(fi_endpoint(domain, info, &endpoint, NULL));
    MUST(fi_ep_bind(endpoint, &queue->fid, FI_TRANSMIT | FI_RECV));
    MUST(fi_ep_bind(endpoint, &addresses->fid, 0));
    MUST(fi_enable(endpoint));
}

static void find_peer(const char *prefix) {
    char address[256] = {0}, draft[PATH_MAX], name[PATH_MAX];
    size_t length = sizeof address;
    MUST(fi_getname(&endpoint->fid, address, &length));
    snprintf(draft, sizeof draft, "%s.draft%d", prefix, me);
    snprintf(name, sizeof name, "%s.address%d", prefix, me);
    FILE *file = fopen(draft, "w");
    MUST(file && fwrite(address, sizeof address, 1, file) == 1 && fclose(file) == 0 ? rename(draft, name) : -1);

    snprintf(name, sizeof name, "%s.address%d", prefix, 1 - me);
    while (!(file = fopen(name, "r"))) usleep(1000); /* the launcher ends us if the peer has failed */
    MUST(fread(address, sizeof address, 1, file) == 1 && fclose(file) == 0 ? unlink(name) : -1);
    MUST(fi_av_insert(addresses, address, 1, &peer, 0, NULL) - 1);
}

int main(int argc, char **argv) {
    char host[HOST_NAME_MAX + 1];
    MUST(argc < 1 || !getenv("BENCH_FILE") ? -1 : gethostname(host, sizeof host));
    me = strcmp(host, "host1") != 0;
    chosen = argv + 1;
    inbox = memset(private_buffer(MIB), 1, MIB), outbox = memset(private_buffer(MIB), 1, MIB);
    open_endpoint();
    post_receive();
    find_peer(getenv("BENCH_FILE"));
    round_trip(WORD, WORD); /* only one side connects */

    MEASURE("ring_hop", 20000, 2, round_trip(WORD, WORD));
    MEASURE("pingpong", 20000, 2, round_trip(WORD, WORD));
    MEASURE("barrier", 20000, 1, barrier());
    MEASURE("get_8B", 50000, 1, round_trip(WORD, WORD));
    MEASURE("fetch_add", 200000, 1, round_trip(WORD, WORD));
    MEASURE("put_quiet", 50000, 1, round_trip(WORD, WORD));
    MEASURE("put_1MiB", 300, 1, round_trip(MIB, WORD));
    MEASURE("get_1MiB", 300, 1, round_trip(WORD, MIB));
    return 0;
}
