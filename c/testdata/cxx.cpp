// C++: the generic names as overloads, and objects whose destructors outlive main.
#include <complex>
#include <iostream>
#include <vector>

#include "check.h"

static struct Session {
    long *word = nullptr;
    ~Session() {
        shmem_free(word);
        shmem_finalize();
    }
} session;

template <typename T> static void exchange() {
    static T inbox[2], sum;
    std::vector<T> values{T(me), T(1)};
    shmem_put(inbox, values.data(), values.size(), next);
    shmem_barrier_all();
    shmem_sum_reduce(SHMEM_TEAM_WORLD, &sum, &inbox[1], 1);
    CHECK(inbox[0] == T(previous) && shmem_g(SHMEM_CTX_DEFAULT, inbox, next) == T(me) && sum == T(pes));
}

static void sum_std_complex() {
    static std::complex<double> term(1, 2), typed, generic, old, work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
    static long sync[SHMEM_REDUCE_SYNC_SIZE];
    shmem_complexd_sum_reduce(SHMEM_TEAM_WORLD, &typed, &term, 1);
    shmem_sum_reduce(SHMEM_TEAM_WORLD, &generic, &term, 1);
    shmem_complexd_sum_to_all(&old, &term, 1, 0, 0, pes, work, sync);
    CHECK(typed == term * double(pes) && generic == typed && old == typed);
}

int main(int argc, char **) {
    begin();
    session.word = static_cast<long *>(shmem_calloc(1, sizeof(long)));
    if (argc > 1) shmem_p(session.word, 1, pes); // site: overload
    exchange<char>();
    exchange<uint16_t>();
    exchange<size_t>();
    exchange<long double>();
    sum_std_complex();
    shmem_atomic_inc(session.word, next);
    shmem_wait_until_all(session.word, 1, NULL, SHMEM_CMP_EQ, 1);
    shmem_wait_until(session.word, SHMEM_CMP_EQ, 1);
    shmem_sync(SHMEM_TEAM_WORLD);
    if (me == 0) std::cout << "ok\n";
}
