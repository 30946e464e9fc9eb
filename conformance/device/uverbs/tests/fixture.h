/* The real libibverbs and libefa, on emulated cards.
 *
 * Two ends that know each other, on the first two devices of 'srdlab exec'. Tests share the
 * devices, and may run at once. */
#ifndef TESTS_FIXTURE_H
#define TESTS_FIXTURE_H

#include <criterion/criterion.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#define HOLDS(condition) equal((bool)(condition), true, #condition, __FILE__, __LINE__)
#define EQUAL(got, expected) \
    equal((long long)(got), (long long)(expected), #got, __FILE__, __LINE__)
#define OK(call) EQUAL(call, 0)
/* For calls that give NULL or -1, and set errno. */
#define REFUSED(call, error) EQUAL((errno = 0, (call) == NULL) ? errno : 0, error)
#define FAILS(call, error) EQUAL((errno = 0, (call) == -1) ? errno : 0, error)
#define COMPLETES(end, with, code) completes(end, with, code, __FILE__, __LINE__)
#define SUCCEEDS(end) COMPLETES(end, IBV_WC_SUCCESS, 0)

enum {
    DEPTH = 16,
    BUFFER_SIZE = 1 << 17,
    MAX_SEND = 8928,
    MAX_INLINE = 32,
    NO_AH = 0xFFFF,
    RNR_FOREVER = 7,
    ALL_ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
    TO_INIT = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY,
    /* Devices that one test has to itself. */
    FULL_DEVICE = 3,
    RESTARTED_DEVICE = 4,
    FLAPPING_DEVICE = 5,
    DEVICES = 6,
    /* Of the fault rules in CMakeLists.txt. */
    DOOMED_DEVICE = 2,
    SIZE_THAT_KILLS = 4999,
    SIZE_BEFORE_STATUSES = 5000,
};

struct end {
    struct ibv_context *context;
    struct ibv_pd *pd;
    struct ibv_comp_channel *channel;
    struct ibv_cq_ex *cq_ex;
    struct ibv_cq *cq; /* the same, for both queues; its context is the end */
    struct ibv_qp *qp;
    struct ibv_qp_ex *qp_ex;
    struct ibv_mr *mr;
    uint8_t *buffer; /* with other bytes than any other end's */
    struct end *peer;
    struct ibv_ah *ah; /* the peer's */
};

extern struct end here;
extern struct end there;

_Noreturn void mismatch(long long got, long long expected, const char *text, const char *file,
                        int line);

static inline void equal(long long got, long long expected, const char *text, const char *file,
                         int line)
{
    if (got != expected)
        mismatch(got, expected, text, file, line);
}

/* The child cannot reach Criterion, so a mismatch there is printed and fails its process. */
pid_t fixture_fork(void);

/* Waits for the next completion, which must have this status and vendor_err. */
struct ibv_wc completes(struct end *end, enum ibv_wc_status status, uint32_t code, const char *file,
                        int line);

/* Each has the number of the first release of rdma-core whose libefa has it. */
enum libefa_feature {
    RDMA_WRITES = 46,
    UNSOLICITED_WRITES = 52,
    STATUSES_OF_RDMA = 52, /* for a bad address and an unknown peer */
    STATUS_UNREACHABLE = 55,
    STATUS_FEATURE_MISMATCH = 62,
    INLINE_WRITES = 63,
    PROCESSING_HINTS = 64,
};

bool libefa_has(enum libefa_feature feature);
#define NEEDS_LIBEFA_WITH(feature) \
    if (!libefa_has(feature))      \
    cr_skip_test("NOT TESTED with this libefa, which is too old; './dev efa' tests it")

/* IBV_QPT_DRIVER is SRD. */
void pair_open(enum ibv_qp_type type);
void pair_close(void);

struct ibv_context *device_open(int index);
void end_open(struct end *end, int device, enum ibv_qp_type type);
void end_close(struct end *end);
void end_meet(struct end *end, struct end *peer);
union ibv_gid end_gid(const struct end *end);

/* Destroys the end's QP, and gives it this one. */
void end_replace_qp(struct end *end, struct ibv_qp *qp);

/* Differs between tests, so that none can reach another's QP. */
uint32_t qkey(void);
struct ibv_qp_init_attr_ex qp_attributes(const struct end *end, enum ibv_qp_type type);
struct ibv_qp *qp_create(struct ibv_qp_init_attr_ex *init_attr);
int qp_move(struct ibv_qp *qp, enum ibv_qp_state state);

/* From RESET to RTS. */
void qp_start(struct ibv_qp *qp, uint8_t rnr_retry);

struct ibv_sge part(const struct end *end, size_t offset, uint32_t length);
struct ibv_send_wr send_wr(const struct end *end, uint64_t id, struct ibv_sge *sges, int count);
int post(const struct end *end, struct ibv_send_wr wr);

/* Each with the start of the buffer. */
int post_send(const struct end *end, uint64_t id, uint32_t length);
int post_receive(const struct end *end, uint64_t id, uint32_t length);

/* For the ibv_wr calls: sets the next WR's id and flags; addresses the latest to the peer. */
struct ibv_qp_ex *next_wr(const struct end *end, uint64_t id);
void address_wr(const struct end *end);

/* A message to the peer, whose two completions must be the next ones. */
void exchange(struct end *end);

bool is_readable(int descriptor);
void stop_blocking(int descriptor);

/* A thread that makes one call. */
struct sleeper {
    int (*call)(void);
    pthread_t thread;
    atomic_int id;
    atomic_bool is_done;
    int error; /* errno if the call gave -1, or else what it gave */
};

/* Returns once the call blocks or has ended. */
void sleeper_start(struct sleeper *sleeper, int (*call)(void));
int sleeper_join(struct sleeper *sleeper);

#endif
