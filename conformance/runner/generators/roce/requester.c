/* Sweeps of a RoCE requester. */
#include "fragments.h"

#include <inttypes.h>

enum {
    WORKLOAD_PSNS = 14,
    RNR_CODES = 32,
    RANDOM_CASES = 30,
};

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

/* An ACK that covers nothing new is no progress. */
static void write_retries_among_stale_acks(struct generator *g)
{
    for (unsigned count = 1; count < 7; count++) {
        begin_connection(g, "timeout=13 retry_cnt=%u", count);
        emit(g, "rule ROCE-REQ-9\nanswer data times=1\npost send as w\nexpect completion "
                "wr=w\npost send as w");
        emit(g, "repeat %u\nexpect send psn=+1\ninject ack psn=+0\nend", count + 1);
        emit(g, "expect completion wr=w status=retry_exceeded within=2s\ncheck resent = %u", count);
    }
}

static void write_prefixes(struct generator *g)
{
    static const char *const operations[] = {"send", "write"};
    static const char *const causes[] = {"", " verdict=sequence", " verdict=rnr"};

    FOR_EACH (const char *, operation, operations) {
        for (unsigned cause = 0; cause < G_N_ELEMENTS(causes); cause++) {
            for (unsigned psn = 1; psn < 4; psn++) {
                begin_connection(g, "timeout=14");
                emit(g,
                     "rule ROCE-REQ-5\npost %s size=4000 immediate=1 as w\nawait data "
                     "psn=+3\nforget",
                     *operation);
                emit(g, "inject ack psn=+%u%s", psn - (cause == 0), causes[cause]);
                emit(g, "expect data psn=+%u", psn);
                /* No rule says how far back an RNR NAK sends the requester. */
                if (!strstr(causes[cause], "rnr"))
                    emit(g, "expect no data psn<+%u", psn);
                emit(g, "answer data\nexpect completion wr=w");
            }
        }
    }
}

/* An ACK completes a SEND or a WRITE but not a READ or an atomic, so each PSN gets both kinds. */
static void write_stale_acks(struct generator *g)
{
    static const char *const operations[] = {"{send|write}", "{read|atomic}"};

    FOR_EACH (const char *, operation, operations) {
        for (unsigned before = 0; before <= 4; before++) {
            for (unsigned edge = ROCE_PSNS / 2; edge <= ROCE_PSNS; edge *= 2) {
                begin_connection(g, "send_psn=%u", (edge - before) % ROCE_PSNS);
                emit(g, "rule ROCE-REQ-13\nanswer data psn<+3\npost send size=3000 as w");
                emit(g, "expect completion wr=w\npost %s\nawait data psn=+3", *operation);
                emit(g, "repeat 5\ninject ack psn=+2-i\nexpect no completion\nend");
            }
        }
    }
}

/* Some of the WRs are held back by the fence, and some by max_rd_atomic. */
static void write_fatal_naks(struct generator *g)
{
    static const char *const verdicts[] = {"invalid_request", "remote_access", "remote_operation"};

    FOR_EACH (const char *, verdict, verdicts) {
        for (unsigned psn = 0; psn < 8; psn++) {
            begin_connection(g, "max_rd_atomic=1");
            emit(g,
                 "rule ROCE-REQ-15\nanswer data psn<+%u\npost send size=2000\npost read\npost "
                 "atomic\npost write size=2000 fence=1\npost read\npost send",
                 psn);
            emit(g,
                 "expect data psn=+%u as p\nwait 1ms\ninject ack of=p verdict=%s\nexpect "
                 "completion status=%s\nwait rto_max\ncheck succeeded+failed = 6",
                 psn, *verdict, *verdict);
        }
    }
}

static void write_fences(struct generator *g)
{
    static const char *const fetches[] = {"read size=0", "read size=3000", "atomic"};
    static const char *const fenced[] = {"send", "write size=3000", "read", "atomic"};

    FOR_EACH (const char *, fetch, fetches) {
        FOR_EACH (const char *, operation, fenced) {
            begin_connection(g, "%s", "");
            emit(g, "answer data after=5ms\npost %s\n{|post send}\npost %s fence=1\nexpect drained",
                 *fetch, *operation);
        }
    }
}

static void post_values(struct generator *g, uint64_t value)
{
    uint32_t word = (uint32_t)(value | value >> 32);

    begin_connection(g, "%s", "");
    emit(g,
         "answer data\npost send immediate=%" PRIu32 "\npost write immediate=%" PRIu32
         " rkey=%" PRIu32 " address=%" PRIu64,
         word, word, word, value / 2);
    emit(g,
         "post atomic operand=%" PRIu64 "\npost atomic compare=%" PRIu64 " address=%" PRIu64
         "\nexpect drained",
         value, value, value / 16 * 8);
}

static void write_values(struct generator *g)
{
    post_values(g, 0);
    post_values(g, UINT64_MAX - 1);
    for (unsigned bit = 0; bit < 64; bit++)
        post_values(g, POWER(bit));
}

static void write_timeouts(struct generator *g)
{
    /* In real time, the longest ones would take minutes. */
    for (unsigned timeout = g->target->is_real_time ? 18 : 24; timeout >= 10; timeout--) {
        begin_connection(g, "timeout=%u", timeout);
        emit(g, "rule ROCE-REQ-8\nanswer data skip=2\npost send as w\nexpect completion wr=w "
                "within=1000s");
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
    ROCE_SWEEP("timeouts", "The IUT times out with every timeout from 4 ms up", write_timeouts),
    ROCE_SWEEP("read-limits", "The IUT keeps to every max_rd_atomic up to 16", write_read_limits,
               NULL, CAN_ALL),
    ROCE_SWEEP("retries-among-acks", "Stale ACKs come between the retries, with every count",
               write_retries_among_stale_acks),
    ROCE_SWEEP("prefixes", "Every part of a message is acknowledged before each reason to go back",
               write_prefixes, NULL, CAN_ALL),
    ROCE_SWEEP("stale-acks", "Old ACKs come again, on both sides of 2^23 and 2^24",
               write_stale_acks, NULL, CAN_ALL),
    ROCE_SWEEP("fatal-naks", "Each fatal NAK comes at every request of a workload",
               write_fatal_naks, NULL, CAN_ALL),
    ROCE_SWEEP("fences", "Every operation is fenced after every READ and atomic", write_fences,
               NULL, CAN_ALL),
    ROCE_SWEEP("posted-values",
               "Each bit is set in turn in the immediate values, keys, addresses and operands",
               write_values, NULL, CAN_ALL),
    {0},
};
