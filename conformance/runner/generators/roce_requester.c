/* Sweeps of a RoCE requester. */
#include "roce_sweeps.h"

enum {
    LEAST_MTU = 256,
    MOST_MTU = 4096,
    WORKLOAD_PSNS = 14,
    RNR_CODES = 32,
    RANDOM_CASES = 30,
};

void begin_connection(struct generator *g, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *attributes = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    begin_case(g);
    emit(g, "answer off\nconnect%s%s\nforget\nmark", *attributes ? " " : "", attributes);
}

void for_each_length(struct generator *g,
                     void (*write)(struct generator *g, unsigned mtu, unsigned length))
{
    for (unsigned mtu = LEAST_MTU; mtu <= MOST_MTU; mtu *= 2) {
        for (unsigned multiple = 0; multiple <= 3 * mtu; multiple += mtu) {
            for (unsigned length = multiple - MIN(multiple, 2); length <= multiple + 4; length++)
                write(g, mtu, length);
        }
    }
}

static void post_length(struct generator *g, unsigned mtu, unsigned length)
{
    begin_connection(g, "path_mtu=%u", mtu);
    emit(g,
         "answer data\npost send size=%u{| immediate=7}\npost write size=%u{| immediate=7}\npost "
         "read size=%u\npost send",
         length, length, length);
    emit(g, "expect drained\nrule ROCE-REQ-18\ncheck failed = 0");
}

static void write_lengths(struct generator *g)
{
    for_each_length(g, post_length);
}

/* It uses WORKLOAD_PSNS, and has each operation before and after a READ. */
static void emit_workload(struct generator *g)
{
    emit(g,
         "post send size=2500 immediate=1\npost write size=2500\npost read size=2500\npost atomic\n"
         "post send\npost read\npost write size=1100 immediate=2");
    emit(g, "expect drained\nrule ROCE-REQ-5\ncheck failed = 0");
}

static void write_lost_requests(struct generator *g)
{
    for (unsigned psn = 0; psn < WORKLOAD_PSNS; psn++) {
        for (unsigned other = psn; other < WORKLOAD_PSNS; other++) {
            begin_connection(g, "timeout=13");
            emit(g, "answer data psn=+%u skip=%u", psn, other == psn ? 1 + random_below(g, 2) : 1);
            emit(g, "answer data psn=+%u skip=2\nanswer data", other);
            emit_workload(g);
        }
    }
}

static void write_lost_responses(struct generator *g)
{
    for (unsigned psn = 0; psn < WORKLOAD_PSNS; psn++) {
        begin_connection(g, "timeout=13");
        emit(g, "answer data psn=+%u times=1 loss=100\nanswer data", psn);
        emit_workload(g);
    }
    for (unsigned i = 0; i < RANDOM_CASES; i++) {
        begin_connection(g, "timeout=13 max_rd_atomic={1|2|4}");
        emit(g,
             "answer data times=20 loss={5|20} duplicate={0|30} jitter={0|0|200us}\nanswer data");
        emit_workload(g);
    }
}

static void write_wraps(struct generator *g)
{
    for (unsigned before = 0; before <= WORKLOAD_PSNS; before++) {
        for (unsigned edge = ROCE_PSNS / 2; edge <= ROCE_PSNS; edge *= 2) {
            begin_connection(g, "send_psn=%u timeout=13", (edge - before) % ROCE_PSNS);
            emit(g, "answer data psn=+{0..%u} skip=1\nanswer data", WORKLOAD_PSNS - 1);
            emit_workload(g);
        }
    }
}

/* The monitor judges the wait. */
static void write_rnr_timers(struct generator *g)
{
    for (unsigned code = 0; code < RNR_CODES; code++) {
        begin_connection(g, "%s", "");
        emit(g,
             "rule ROCE-REQ-11\npost send as w\nexpect send as p\ninject ack of=p verdict=rnr "
             "code=%u",
             code);
        emit(g, "expect send like=p within=3s\ninject ack of=p\nexpect completion wr=w");
    }
}

static void write_retry_counts(struct generator *g)
{
    for (unsigned count = 0; count < 7; count++) {
        begin_connection(g, "timeout=13 retry_cnt=%u", count);
        emit(g,
             "rule ROCE-REQ-9\npost {send|write|read} as w\nexpect completion wr=w "
             "status=retry_exceeded within=2s\ncheck resent = %u",
             count);
        begin_connection(g, "rnr_retry=%u", count);
        emit(g,
             "rule ROCE-REQ-11\npost send as w\nrepeat %u\nexpect send as p\ninject ack of=p "
             "verdict=rnr\nend",
             count + 1);
        emit(g, "expect completion wr=w status=rnr_retry_exceeded");
    }
}

static void write_timeouts(struct generator *g)
{
    for (unsigned timeout = 18; timeout >= 10; timeout--) {
        begin_connection(g, "timeout=%u", timeout);
        emit(g, "rule ROCE-REQ-8\nanswer data skip=2\npost send as w\nexpect completion wr=w "
                "within=10s");
    }
}

static void write_read_limits(struct generator *g)
{
    for (unsigned limit = 1; limit <= 16; limit++) {
        begin_connection(g, "max_rd_atomic=%u", limit);
        emit(g, "answer data after=5ms");
        for (unsigned i = 0; i < limit + 3; i++)
            emit(g, "post {read|read size=1500|atomic}");
        emit(g, "post send fence=1\nexpect drained");
    }
}

const struct sweep roce_requester_sweeps[] = {
    ROCE_SWEEP("posted-lengths",
               "The IUT sends messages of every length near a multiple of every MTU", write_lengths,
               LARGEST_MTU, CAN_RDMA | SRDLAB_CAN_IMMEDIATE),
    ROCE_SWEEP("lost-requests", "Every request of a mixed workload is lost, and every pair of them",
               write_lost_requests, NULL, CAN_ALL),
    ROCE_SWEEP("lost-responses",
               "The responses to every request are lost, and then random ones are lost, doubled "
               "and reordered",
               write_lost_responses, NULL, CAN_ALL),
    ROCE_SWEEP("send-wraps",
               "The IUT's PSNs pass 2^23 and 2^24 at every packet of a workload with a loss",
               write_wraps, NULL, CAN_ALL),
    ROCE_SWEEP("rnr-waits", "The IUT gets an RNR NAK with every timer", write_rnr_timers),
    ROCE_SWEEP("retry-counts", "The IUT runs out of retries with every count", write_retry_counts,
               NULL, CAN_RDMA),
    ROCE_SWEEP("timeouts", "The IUT times out with every timeout from 4 ms to 1 s", write_timeouts),
    ROCE_SWEEP("read-limits", "The IUT keeps to every max_rd_atomic up to 16", write_read_limits,
               NULL, CAN_ALL),
    {0},
};
