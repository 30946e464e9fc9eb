/* Counts of messages and retries pass every power of two up to 2^17. Counts of bytes pass 2^25
 * in the sweeps of every message length. */
#include "fragments.h"

enum {
    LONG = (1 << 17) + 128,
    MESSAGE_SIZE = 8,
    BATCH = 128,
    PAST_THE_ATTEMPTS = 600, /* the field `attempt` wraps twice */
};

/* One PSN is never answered, so the largest window fills behind it. */
static void write_sends(struct generator *g)
{
    begin_case(g);
    emit(g, "answer open window=32768\nanswer data dest_qp=77 held=1\npost send dest_qp=5");
    emit(g, "stream count=%d size=%d depth=256\nexpect drained", LONG, MESSAGE_SIZE);
    begin_case(g);
    emit_dead_ports(g, random_below(g, PORT_GROUPS), "send");
}

static void write_receives(struct generator *g)
{
    emit(g, "stream to=iut count=0 buffers=256\nopen");
    begin_case(g);
    emit(g, "repeat %d\nrepeat %d\ninject send size=%d ecn=ce as p\nend", LONG / BATCH, BATCH,
         MESSAGE_SIZE);
    emit(g, "inject send like=p\n" SETTLE "\nend");
}

static void write_other_operations(struct generator *g)
{
    emit_receiver(g, 0);
    emit(g, "answer open\nanswer data loss=3 held=1");
    FOR_EACH_OPERATION (g, op) {
        begin_case(g);
        emit(g, "stream op=%s count=%u size=8 max_size=64\nexpect drained", op->stream_op, MANY);
    }
    FOR_EACH_ARRIVAL (g, kind) {
        if (!*kind->keys)
            continue;
        begin_case(g);
        emit(g, "open\nrepeat %u", MANY);
        if (g_str_equal(kind->type, "ud"))
            emit(g, "post send qp=u\npost recv qp=u");
        else if (kind->needs & SRDLAB_CAN_IMMEDIATE)
            emit(g, "post recv");
        emit(g, "inject %s %s\nend", kind->type, kind->keys);
        emit_inspection(g);
    }
}

static void write_rnr_retries(struct generator *g)
{
    begin_case(g);
    emit(g, "answer open\nanswer data verdict=rnr times=%d after=0\nanswer data", LONG);
    emit(g, "post send\nawait completion within=%d*2*rnr_max+%d*rto_max", LONG, LONG);
}

static void write_retransmissions(struct generator *g)
{
    begin_fresh_case(g, "an OPEN and a SEND are repeated hundreds of times");
    emit(g, "answer open skip=%d\nanswer data skip=%u\nrepeat 2\npost send\nexpect drained\nend",
         PAST_THE_ATTEMPTS, MANY);
    begin_fresh_case(g, "hundreds of transmissions of one packet arrive");
    emit(g, "post recv count=2\ninject open as o\nopen nonce=o.nonce\ninject send as p\nrepeat %d",
         PAST_THE_ATTEMPTS);
    emit(g, "inject open like=o as o\ninject send like=p as p\n" SETTLE "\nend");
}

const struct sweep long_run_sweeps[] = {
    {"long/retransmissions", "One packet is sent thousands of times", write_retransmissions,
     "timers deadline=60s idle=120s rto_max=1ms", .is_whole = true, .prefers_ecn = true},
    {"long/operations", "Each operation happens thousands of times, in both roles",
     write_other_operations, .is_whole = true},
    {"long/sends", "2^17 messages are sent", write_sends, .is_whole = true},
    {"long/receives", "2^17 messages are received, each with a congestion mark", write_receives,
     .is_whole = true, .prefers_ecn = true},
    {"long/rnr-retries", "One WR is retried 2^17 times", write_rnr_retries,
     "timers rnr_min=10us rnr_max=10us", .is_whole = true},
    {0},
};
