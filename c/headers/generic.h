/* The type-generic names of C11. Each picks a routine by its first pointer, and by whether a context comes first. */

#define SHMEM_ATOMIC_INTEGERS_(prefix, op)                                                                             \
    int: prefix##int##op, long: prefix##long##op, long long: prefix##longlong##op, unsigned int: prefix##uint##op,     \
    unsigned long: prefix##ulong##op, unsigned long long: prefix##ulonglong##op
#define SHMEM_ATOMIC_TYPES_(prefix, op)                                                                                \
    SHMEM_ATOMIC_INTEGERS_(prefix, op), float: prefix##float##op, double: prefix##double##op
#define SHMEM_WAIT_TYPES_(prefix, op)                                                                                  \
    SHMEM_ATOMIC_INTEGERS_(prefix, op), short: prefix##short##op, unsigned short: prefix##ushort##op
#define SHMEM_INTEGERS_(prefix, op)                                                                                    \
    SHMEM_WAIT_TYPES_(prefix, op), char: prefix##char##op, signed char: prefix##schar##op,                             \
    unsigned char: prefix##uchar##op
#define SHMEM_RMA_TYPES_(prefix, op)                                                                                   \
    SHMEM_INTEGERS_(prefix, op), float: prefix##float##op, double: prefix##double##op,                                 \
    long double: prefix##longdouble##op
#define SHMEM_NUMBERS_(prefix, op)                                                                                     \
    SHMEM_RMA_TYPES_(prefix, op), float _Complex: prefix##complexf##op, double _Complex: prefix##complexd##op

/* The extra argument 0 is for a call with no more than the named ones. */
#define SHMEM_FIRST_(first, ...) (first)
#define SHMEM_SECOND_(first, second, ...) (second)
#define SHMEM_BY_FIRST_(types, op, ...) _Generic(*SHMEM_FIRST_(__VA_ARGS__, 0), types(shmem_, op))(__VA_ARGS__)
#define SHMEM_BY_SECOND_(types, op, ...) _Generic(*SHMEM_SECOND_(__VA_ARGS__, 0), types(shmem_, op))(__VA_ARGS__)
#define SHMEM_IF_CTX_(first, then, otherwise) _Generic(first, shmem_ctx_t: then, default: otherwise)
#define SHMEM_POINTER_(...)                                                                                            \
    SHMEM_IF_CTX_(SHMEM_FIRST_(__VA_ARGS__, 0), SHMEM_SECOND_(__VA_ARGS__, 0), SHMEM_FIRST_(__VA_ARGS__, 0))
#define SHMEM_BY_CTX_(types, op, ...)                                                                                  \
    SHMEM_IF_CTX_(SHMEM_FIRST_(__VA_ARGS__, 0), _Generic(*SHMEM_POINTER_(__VA_ARGS__), types(shmem_ctx_, op)),         \
                  _Generic(*SHMEM_POINTER_(__VA_ARGS__), types(shmem_, op)))(__VA_ARGS__)

#define SHMEM_FIFTH_(first, second, third, fourth, fifth, ...) fifth
#define shmem_sync(...) SHMEM_FIFTH_(__VA_ARGS__, shmem_sync, shmem_sync, shmem_sync, shmem_team_sync, 0)(__VA_ARGS__)
#define shmem_signal_set(...) SHMEM_FIFTH_(__VA_ARGS__, shmem_ctx_signal_set, shmem_signal_set, 0, 0, 0)(__VA_ARGS__)
#define shmem_signal_add(...) SHMEM_FIFTH_(__VA_ARGS__, shmem_ctx_signal_add, shmem_signal_add, 0, 0, 0)(__VA_ARGS__)
