/* Sweeps of how a RoCE requester recovers: what each response covers, and what it does to the
 * counts of retries. */
#include "fragments.h"

enum {
    MOST_COVERED = 64,
    PSN_BITS = 23, /* a PSN that is further back counts as one ahead */
};

/* What a requester retries for: the attribute that limits it, and what the peer does. */
static const struct cause {
    const char *attribute;
    const char *response;
} causes[] = {{"retry_cnt", ""}, {"rnr_retry", "inject ack of=p verdict=rnr"}};

static void emit_retries(struct generator *g, const struct cause *cause, const char *request,
                         unsigned count)
{
    emit(g, "repeat %u\nexpect %s as p\n%s\nend", count, request, cause->response);
}

/* All the retries are used before the progress. All but one are used after it, since a NAK that
 * brings the progress may cost that one. */
static void write_progress(struct generator *g)
{
    static const struct {
        const char *posts;
        const char *progress;
        const char *next_request;
    } steps[] = {
        {"post send\npost send", "ack psn=+0", "send psn=+1"},
        {"post send\npost send", "ack psn=+1 verdict=sequence", "send psn=+1"},
        {"post send\npost send", "ack psn=+1 verdict=rnr", "send psn=+1"},
        {"post read\npost send", "response of=p", "send psn=+1"},
        {"post atomic\npost send", "atomic_ack of=p", "send psn=+1"},
        {"post write size=2000", "ack psn=+0", "write psn=+1"},
        {"post read size=3000", "response of=p psn=+0", "read"},
    };

    FOR_EACH (struct cause, cause, causes) {
        for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
            /* Only a SEND can find no receive buffer. */
            if (*cause->response && !g_str_has_prefix(steps[i].posts, "post send"))
                continue;
            for (unsigned count = 2; count <= 4; count += 2) {
                begin_connection(g, "timeout=14 %s=%u", cause->attribute, count);
                emit(g, "rule ROCE-REQ-9\n%s", steps[i].posts);
                emit_retries(g, cause, "data psn=+0", count);
                emit(g, "expect data psn=+0 as p\nwait latency\nforget\ninject %s",
                     steps[i].progress);
                emit_retries(g, cause, steps[i].next_request, count - 1);
                emit(g, "answer data\nexpect drained\ncheck failed = 0");
            }
        }
    }
}

/* A timeout neither starts the count of RNR NAKs anew, nor adds to it. */
static void write_alternations(struct generator *g)
{
    for (unsigned count = 1; count < 6; count++) {
        begin_connection(g, "timeout=13 rnr_retry=%u", count);
        emit(g, "rule ROCE-REQ-11\npost send as w\nrepeat %u", count + 1);
        emit(g, "expect send\nexpect send as p\ninject ack of=p verdict=rnr\nend");
        emit(g, "expect completion wr=w status=rnr_retry_exceeded");
    }
}

/* The monitor judges each wait. */
static void write_rnr_series(struct generator *g)
{
    for (unsigned step = 1; step <= 8; step++) {
        begin_connection(g, "%s", "");
        emit(g, "rule ROCE-REQ-10\npost send as w");
        for (unsigned i = 0; i < 4; i++)
            emit(g, "expect send as p\ninject ack of=p verdict=rnr code=%u", 1 + i % 3 * step);
        emit(g, "answer data\nexpect completion wr=w");
    }
}

static void write_coalesced_acks(struct generator *g)
{
    for (unsigned count = 1; count <= MOST_COVERED; count += 1 + count / 8) {
        begin_connection(g, "%s", "");
        emit(g, "rule ROCE-REQ-6\nrepeat %u\npost {send|write} size=1\nend\npost send as w", count);
        emit(g, "await data psn=+%u\ninject ack psn=+%u\nexpect completion wr=w", count, count);
    }
}

/* Only the second request is answered. */
static void write_implied_naks(struct generator *g)
{
    static const char *const fetches[] = {"read size=0", "read size=8", "read size=3000", "atomic"};
    static const char *const laters[][2] = {
        {"send", "ack of=p"},
        {"send", "ack of=p verdict=sequence"},
        {"write", "ack of=p"},
        {"read size=0", "response of=p"},
        {"read size=8", "response of=p"},
        {"atomic", "atomic_ack of=p"},
    };

    FOR_EACH (const char *, fetch, fetches) {
        for (size_t i = 0; i < G_N_ELEMENTS(laters); i++) {
            begin_connection(g, "timeout=15");
            emit(g, "rule ROCE-REQ-7\npost %s\npost %s\nawait data psn=+0\nawait data psn>+0 as p",
                 *fetch, laters[i][0]);
            emit(g, "inject %s\nexpect data psn=+0\nexpect no completion for=0", laters[i][1]);
            emit(g, "answer data\nexpect drained\ncheck failed = 0");
        }
    }
}

/* The PSN of each has the same low bits as the one that is unanswered. */
static void write_distant_acks(struct generator *g)
{
    for (unsigned bit = 1; bit < PSN_BITS; bit++) {
        begin_connection(g, "%s", "");
        emit(g, "rule ROCE-REQ-13\nanswer data times=1\npost send as w\nexpect completion wr=w");
        emit(g, "post {send|write}\nawait data psn=+1\ninject ack psn=+1-%llu", POWER(bit));
        emit(g, "expect no completion");
    }
}

const struct sweep roce_recovery_sweeps[] = {
    ROCE_SWEEP("progress", "Each kind of progress comes between two full rounds of retries",
               write_progress, NULL, CAN_ALL),
    ROCE_SWEEP("alternations", "Timeouts come between the RNR NAKs, with each count",
               write_alternations),
    ROCE_SWEEP("rnr-series", "The RNR NAKs for one request have rising and falling timers",
               write_rnr_series),
    ROCE_SWEEP("coalesced-acks", "One ACK covers up to 64 WRs", write_coalesced_acks, NULL,
               SRDLAB_CAN_WRITE),
    ROCE_SWEEP("implied-naks", "Every kind of response passes every kind of READ and atomic",
               write_implied_naks, NULL, CAN_ALL),
    ROCE_SWEEP("distant-acks", "An old ACK comes from every power of two back", write_distant_acks,
               NULL, SRDLAB_CAN_WRITE),
    {0},
};
