/* Sweeps of how a RoCE requester recovers: what each response covers, and what it does to the
 * counts of retries. */
#include "roce_sweeps.h"

enum {
    MOST_COVERED = 64,
    PSN_BITS = 23, /* a PSN that is further back counts as one ahead */
};

/* What a requester retries for, and the response that makes it so. */
static const struct cause {
    const char *attribute;
    const char *response;
    const char *status;
    const char *rule;
} causes[] = {
    {"retry_cnt", "", "retry_exceeded", "ROCE-REQ-9"},
    {"rnr_retry", "inject ack of=p verdict=rnr", "rnr_retry_exceeded", "ROCE-REQ-11"},
};

/* The request with that PSN, which the IUT is about to send, has to be sent `count` more times. */
static void emit_retries(struct generator *g, const struct cause *cause, unsigned psn,
                         unsigned count)
{
    emit(g, "repeat %u\nexpect data psn=+%u as p\n%s\nend", count, psn, cause->response);
}

/* All the retries are used before the progress. All but one are used after it, since a NAK that
 * brings the progress may cost that one. */
static void write_progress(struct generator *g)
{
    static const struct {
        const char *posts;
        const char *progress;
    } steps[] = {
        {"post send\npost send", "inject ack psn=+0"},
        {"post send\npost send", "inject ack psn=+1 verdict=sequence"},
        {"post send\npost send", "inject ack psn=+1 verdict=rnr"},
        {"post read\npost send", "inject response of=p"},
        {"post atomic\npost send", "inject atomic_ack of=p"},
        {"post write size=2000", "inject ack psn=+0"},
        {"post read size=3000", "inject response of=p psn=+0"},
    };

    for (size_t k = 0; k < G_N_ELEMENTS(causes); k++) {
        for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
            /* Only a SEND can find no receive buffer. */
            if (*causes[k].response && !g_str_has_prefix(steps[i].posts, "post send"))
                continue;
            for (unsigned count = 2; count <= 4; count += 2) {
                begin_connection(g, "timeout=14 %s=%u", causes[k].attribute, count);
                emit(g, "rule ROCE-REQ-9\n%s", steps[i].posts);
                emit_retries(g, &causes[k], 0, count);
                emit(g, "expect data psn=+0 as p\nwait latency\nforget\n%s", steps[i].progress);
                emit_retries(g, &causes[k], 1, count - 1);
                emit(g, "answer data\nexpect drained\ncheck failed = 0");
            }
        }
    }
}

/* Neither cause starts the other's count anew, or adds to it. */
static void write_alternations(struct generator *g)
{
    for (size_t k = 0; k < G_N_ELEMENTS(causes); k++) {
        for (unsigned count = 1; count < 6; count++) {
            begin_connection(g, "timeout=13 %s=%u", causes[k].attribute, count);
            emit(g, "rule %s\npost send as w\nrepeat %u", causes[k].rule, count);
            emit_retries(g, &causes[k], 0, 1);
            emit_retries(g, &causes[!k], 0, 1);
            emit(g, "end");
            emit_retries(g, &causes[k], 0, 1);
            emit(g, "expect completion wr=w status=%s", causes[k].status);
        }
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
    ROCE_SWEEP("alternations", "Timeouts and RNR NAKs alternate until either count runs out",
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
