/* One context follows another. Nothing of the first may carry over: neither its terms, nor its
 * congestion window, nor its time. */
#include "fragments.h"

#define SHORT_IDLE "idle_ms=200"
#define PAST_HALF_IDLE "100ms+2*latency+1ms"

/* The ways in which a context ends that was granted with SHORT_IDLE. WRs for QP 5 get no answer. */
static const char *const ends[] = {
    "wait " PAST_HALF_IDLE,
    "post send dest_qp=5\nwait " PAST_HALF_IDLE,
    "forget\npost send dest_qp=5\nawait data dest_qp=5 as p\ninject reset of=p\n" SETTLE,
};

static void write_terms(struct generator *g)
{
    static const char *const terms[] = {"window=2", "max_packet=1232", "capabilities=0",
                                        "capabilities=3", "token=5"};

    FOR_EACH (const char *, end, ends) {
        FOR_EACH (const char *, term, terms) {
            begin_fresh_case(g, "every other context has %s", *term);
            for (unsigned round = 0; round < 4; round++) {
                emit(g, "answer off\nanswer open " SHORT_IDLE " psn=7 %s\nanswer data dest_qp=77",
                     round % 2 ? *term : "");
                emit(g, "post send\nwait 8*latency+1ms\npost send dest_qp=6\npost send size=1300");
                emit_operations(g, "");
                emit(g, "wait 4*latency+1ms\nanswer data dest_qp=6\nwait 2*rto_max\npost send\n%s",
                     *end);
            }
            emit_drain(g);
        }
    }
}

/* The round trip is long, so that a context can retire with a packet in flight and no loss. */
static void write_first_flights(struct generator *g)
{
    const char *const busy_ends[] = {"wait 60ms\npost send\nwait 12ms+2*latency", ends[0], ends[2]};

    FOR_EACH (const char *, end, busy_ends) {
        FOR_EACH_OPERATION (g, op) {
            if (op->is_rdma && op->needs_receive_wr)
                continue;
            begin_fresh_case(g, "a burst of %s follows a context with a large window",
                             op->stream_op);
            emit(g, "answer open " SHORT_IDLE
                    " window=4096 after=30ms\nanswer data dest_qp=77 after=30ms");
            emit(g, "stream op=%s count=600 depth=400 size=8\nexpect drained\n%s", op->stream_op,
                 *end);
            emit(g, "forget\nstream op=%s dest_qp=6 count=300 depth=300 size=8", op->stream_op);
            /* A reply that gives no verdict does not lift the limit. */
            emit(g,
                 "await data dest_qp=6 as p\ninject ack of=p psn=p.psn+4000\nwait 8*latency+30ms");
            emit_drain(g);
        }
    }
}

/* SRD-CTX-8: the time counts from the transmission that was answered, however late the answer. */
static void write_late_answers(struct generator *g)
{
    static const char *const answers[] = {
        "inject ack of=b\ninject ack of=a",
        "inject ack of=b ranges=a.psn:accepted",
        "inject ack of=a ranges=b.psn:bad_qp",
        "inject ack of=b verdict=rnr\ninject ack of=a verdict=bad_qp",
        "inject ack of=b attempt=200\ninject ack of=a attempt=200",
        "inject ack of=a\ninject ack of=a\ninject ack of=b psn=b.psn+9",
        "inject grant of=o\ninject response of=a\ninject open\ninject ack of=a crc=0",
    };
    static const unsigned delays_ms[] = {30, 90, 150};

    FOR_EACH (unsigned, delay, delays_ms) {
        FOR_EACH (const char *, answer, answers) {
            begin_fresh_case(g, "answers come after %u ms", *delay);
            emit(g, "answer open " SHORT_IDLE "\npost send\npost send\nawait open as o");
            emit(g, "await data attempt=0 as a\nawait data attempt=0 within=latency+1ms as b");
            emit(g, "wait %ums\n%s\nat b.time+" PAST_HALF_IDLE "\npost send\nwait 4*latency+1ms",
                 *delay, *answer);
            emit_drain(g);
        }
        FOR_EACH_OPERATION (g, op) {
            begin_fresh_case(g, "a GRANT, or the answer to a %s, comes after %u ms", op->stream_op,
                             *delay);
            emit(g, "post %s\nawait open as o\nwait %ums\ninject grant of=o " SHORT_IDLE, op->post,
                 *delay);
            emit(g, "at o.time+" PAST_HALF_IDLE "\npost send\nwait 4*latency+1ms");
            emit_drain(g);
            emit(g, "answer off\nanswer open " SHORT_IDLE "\nwait idle\nforget\npost %s", op->post);
            emit(g, "await data as a\nwait %ums\ninject %s of=a", *delay, op->reply);
            emit(g, "at a.time+" PAST_HALF_IDLE "\npost send");
            emit_drain(g);
        }
    }
}

/* SRD-WR-6: only a GRANT for the IUT's own opening shows that the peer is there. */
static void write_contacts(struct generator *g)
{
    static const char *const contacts[] = {
        "inject grant of=o nonce=o.nonce+1",
        "inject grant of=o from=sibling",
        "inject grant of=o crc=0",
        "inject grant of=o window=0",
        "inject reset token=7\ninject ack token=7 psn=0 floor=0",
        "open\ninject send",
        "answer open to=other\nanswer data to=other\npost send to=other",
        "inject grant of=o",
        "inject grant of=o\nawait data as p\ninject reset of=p",
    };

    FOR_EACH (const char *, contact, contacts) {
        begin_fresh_case(g, "the peer is silent after some packet");
        emit(g, "post send\nawait open as o\n%s\nrepeat 2\nwait " PAST_DEADLINE "\nwait idle",
             *contact);
        emit_operations(g, "");
        emit(g, "end\nexpect drained\ninspect counters");
    }
}

/* An opening for which no WR waits any more must not fail a later one. */
static void write_abandoned_openings(struct generator *g)
{
    static const char *const pauses[] = {"0", "deadline/2", "deadline", "2*deadline", "2*idle"};

    FOR_EACH (const char *, pause, pauses) {
        begin_fresh_case(g, "the WRs of an opening are flushed, and the next comes after %s",
                         *pause);
        emit(g, "repeat 2\nanswer off\ncreate qp as q\npost send qp=q\nawait open as o\ndestroy q");
        emit(g, "wait %s\nrepeat i\ninject grant of=o\nend\npost send\nwait rto_max", *pause);
        emit_drain(g);
        emit(g, "wait idle\nforget\nend");
    }
}

/* A WR keeps its count of RNRs, and its wait, from one context to the next. */
static void write_retries(struct generator *g)
{
    FOR_EACH_OPERATION (g, op) {
        for (unsigned count = 1; op->needs_receive_wr && count < 7; count += 2) {
            const char *last_packet = op->is_rdma ? "flags!=0" : "";

            begin_fresh_case(g, "each retry of a %s needs a new context", op->stream_op);
            emit(g, "create qp rnr_retry=%u as q\nanswer open\nanswer data flags=0 dest_qp=%d",
                 count, op->is_rdma ? 77 : 0);
            emit(g, "post %s qp=q size=%u\nrepeat %u", op->post, op->size, count + 3);
            emit(g, "await data attempt=0 %s within=2*rnr_max+4*rto_max as p\nforget", last_packet);
            emit(g, "inject ack of=p verdict=rnr\ninject reset of=p\nend");
            emit_drain(g);
            begin_fresh_case(g, "each RNR of a %s comes after its context has retired",
                             op->stream_op);
            emit(g, "create qp rnr_retry=%u as q\nanswer open " SHORT_IDLE, count);
            emit(g, "answer data %s verdict=rnr after=" PAST_HALF_IDLE " times=%u", last_packet,
                 count + 3);
            emit(g, "answer data\npost %s qp=q size=%u\nexpect drained", op->post, op->size);
        }
    }
}

const struct sweep succession_sweeps[] = {
    {"successions/terms", "Each context has other terms than the one before", write_terms,
     .settings = "timers rto_max=10ms"},
    {"successions/terms-with-ecn", "The same where only some contexts have ECN echo", write_terms,
     "timers rto_max=10ms\nextensions ecn", .needs = SRDLAB_CAN_ECN},
    {"successions/first-flights", "A new context starts slowly, whatever the last one reached",
     write_first_flights, .is_whole = true},
    {"successions/late-answers",
     "A context retires on time, however late each kind of answer comes", write_late_answers,
     .settings = "timers rto_max=10ms"},
    {"successions/contacts", "A peer falls silent after each kind of packet", write_contacts,
     .settings = SHORT_TIMERS, .prefers_ecn = true},
    {"successions/abandoned-openings", "A WR follows an opening whose WRs were flushed",
     write_abandoned_openings, SHORT_TIMERS, .needs = SRDLAB_CAN_QPS},
    {"successions/retries", "The retries of one WR each go in a new context", write_retries,
     .needs = SRDLAB_CAN_QPS},
    {0},
};
