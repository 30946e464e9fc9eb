/* Many peers, QPs, AHs, regions and WRs, all active at once, and with loss. An IUT that refuses to
 * create more of them is tested with as many as it has. */
#include "fragments.h"

#include "protocols/srd/codec/wire.h"

enum {
    /* More than a table of 1,024 or of 256 entries holds. */
    THOUSAND = 1100,
    HUNDREDS = 300,
    PEERS_PER_QP = 30,
    FLOOD = 66000, /* more openings than a table of 65,536 holds */
};

/* Writes `count` cases, in which each "@" of the steps is the case's number. */
static void write_for_each(struct generator *g, unsigned count, const char *steps)
{
    g_auto(GStrv) parts = g_strsplit(steps, "@", 0);

    for (unsigned i = 0; i < count; i++) {
        g_autofree char *number = g_strdup_printf("%u", i);
        g_autofree char *text = g_strjoinv(number, parts);

        begin_case(g);
        emit(g, "%s", text);
    }
}

static void write_step(struct generator *g, const char *steps)
{
    write_for_each(g, 1, steps);
}

static void emit_hosts(struct generator *g, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        emit(g, "host h%u 10.%u.%u.9:%u", i, 1 + i / 200, 1 + i % 200 / 2, 7373 + i % 2);
}

/* Several QPs, so that a short send queue does not limit how many peers are active. */
static void write_post_to_each_peer(struct generator *g, unsigned peers)
{
    for (unsigned i = 0; i < peers; i++) {
        begin_case(g);
        if (can(g, SRDLAB_CAN_QPS))
            emit(g, "post send to=h%u qp=q%u", i, i / PEERS_PER_QP);
        else
            emit(g, "post send to=h%u", i);
    }
}

static void emit_peers_and_qps(struct generator *g, unsigned peers)
{
    emit_hosts(g, peers);
    for (unsigned i = 0; i * PEERS_PER_QP < peers; i++)
        emit_if(g, SRDLAB_CAN_QPS, "create qp as q%u", i);
}

static void write_lossy_peers(struct generator *g)
{
    emit_peers_and_qps(g, THOUSAND);
    emit(g, "answer open loss=40\nanswer data loss=40");
    for (unsigned round = 0; round < 2; round++) {
        write_post_to_each_peer(g, THOUSAND);
        write_step(g, "expect drained");
    }
}

static void write_silent_peers(struct generator *g)
{
    static const char *const answers[] = {
        "answer off",
        "answer off\nanswer open",
        "answer off\nanswer open\nanswer data verdict=rnr times=1500\nanswer data",
    };

    emit_peers_and_qps(g, HUNDREDS);
    FOR_EACH (const char *, answer, answers) {
        write_step(g, *answer);
        write_post_to_each_peer(g, HUNDREDS);
        write_step(g, "wait " PAST_DEADLINE "\nexpect drained");
    }
}

static void write_senders(struct generator *g)
{
    const unsigned counts[] = {WIRE_SMALLEST_TABLE, THOUSAND};

    emit_hosts(g, THOUSAND);
    emit(g, "stream to=iut count=0 buffers=128");
    FOR_EACH (unsigned, count, counts) {
        write_step(g, "restart");
        write_for_each(g, *count, "connect to=h@\ninject open from=h@ nonce=9");
        write_for_each(g, *count,
                       "open from=h@ nonce=9 within=ack_delay\ninject send from=h@ as p@");
        write_for_each(g, *count, "inject send like=p@\ninject write from=h@ size=0");
        if (can(g, SRDLAB_CAN_AHS))
            write_for_each(g, *count, "{disconnect|connect} to=h@");
        write_for_each(g, *count, "inject send from=h@\ninject write from=h@ size=0");
    }
}

/* A full table may refuse new contexts, but keeps the established ones. */
static void write_contexts(struct generator *g)
{
    begin_case(g);
    emit(g, "post recv count=2\nopen\ninject send as first\nrepeat %u", MANY);
    emit(g, "open within=ack_delay\ninject send qkey=1 as last\nend");
    emit(g, "repeat 4\nat first.time+idle/4*i+idle/4-ack_delay-8*latency-100us\ninject open\nend");
    emit(g, "inject send like=first\ninject send like=last\ninject send context=first");
    begin_fresh_case(g, "openings are never followed up");
    emit(g, "post recv count=2\nopen from=other\ninject send from=other as first");
    emit(g, "repeat %d\nrepeat 1000\ninject open\nend\ninject send like=first\nend", FLOOD / 1000);
    emit(g, SETTLE "\nopen\ninject send\npost send\nwait 2*idle");
}

static void write_qps(struct generator *g)
{
    emit(g, "answer open\nanswer data dest_qp=5 verdict=rnr\nanswer data loss=20\nopen");
    write_for_each(g, THOUSAND, "create qp qkey=@ rnr_retry={0..2} as q@\npost recv qp=q@ count=2");
    write_for_each(g, THOUSAND, "post send qp=q@ dest_qp={5|77}\ninject send dest_qp=q@ qkey=@");
    write_for_each(g, THOUSAND, "{destroy q@|fail q@|post send qp=q@}");
    write_for_each(g, THOUSAND, "inject send dest_qp=q@ qkey=@");
}

static void write_regions(struct generator *g)
{
    emit(g, "connect\nopen");
    write_for_each(g, THOUSAND, "create region size={32..200} writable={1|1|0} as r@");
    write_for_each(g, THOUSAND, "inject write region=r@ offset={0..20}\n" SETTLE);
    write_for_each(g, THOUSAND, "{destroy r@|create region size=32}");
    write_for_each(g, THOUSAND,
                   can(g, SRDLAB_CAN_READ) ? "inject {read|write} region=r@"
                                           : "inject write region=r@");
    write_for_each(g, THOUSAND, "inspect memory region=r@");
}

static void write_refusing_qps(struct generator *g)
{
    begin_fresh_case(g, "hundreds of destination QPs refuse, and one does not");
    emit(g, "answer open\nanswer data dest_qp=77\nanswer data verdict=rnr");
    emit(g, "repeat %d\npost send dest_qp=1000+i\nend\nwait 7*rnr_max\npost send\nwait 3*rnr_max",
         HUNDREDS);
    emit_drain(g);
    begin_fresh_case(g, "hundreds of WRs wait for each of three destination QPs");
    emit(g, "answer open\nanswer data verdict=rnr\nrepeat %d\npost send dest_qp=5", HUNDREDS);
    emit(g, "post send dest_qp=6\npost send to=other\nend\nwait 12*rnr_max");
    emit_drain(g);
}

/* A retry is not put off by other messages that are accepted, or by the RNRs of another QP. */
static void write_retry_among_traffic(struct generator *g)
{
    static const char *const answers[] = {"", "answer data dest_qp=6 verdict=rnr"};
    static const unsigned busy_qps[] = {5, 77};

    FOR_EACH (const char *, answer, answers) {
        FOR_EACH (unsigned, busy_qp, busy_qps) {
            begin_fresh_case(g, "a WR for QP 5 is refused three times, and QP %u is busy",
                             *busy_qp);
            emit(g, "answer open\nanswer data size=8 verdict=rnr times=3\n%s\nanswer data",
                 *answer);
            emit(g, "lenient off\nrule SRD-RNR-4\npost send dest_qp=6\npost send dest_qp=5 size=8 "
                    "as w");
            emit(g, "await data wr=w\nstream dest_qp=%u count=400 size=16 depth=1 every=rnr_min/2",
                 *busy_qp);
            emit(g, "expect completion wr=w within=20*rnr_max+4*rto_max\nlenient on");
            emit_drain(g);
        }
    }
}

static void write_deep_queues(struct generator *g)
{
    static const char *const ends[] = {"", "fail q", "destroy q", "inject reset of=p",
                                       ("wait " PAST_DEADLINE)};

    begin_fresh_case(g, "thousands of receive WRs");
    emit(g, "create qp as q\nopen\npost recv qp=q count=%u size=16\nrepeat %d", MANY, THOUSAND);
    emit(g, "inject send dest_qp=q\nend\n" SETTLE "\ndestroy q");
    FOR_EACH (const char *, end, ends) {
        begin_fresh_case(g, "over a thousand WRs end together");
        emit(g, "create qp as q\nanswer open\nanswer data times=300 held=1\nrepeat %d",
             THOUSAND + HUNDREDS);
        emit(g, "post send qp=q\nend\nwait rto_max\nforget\nawait data as p\n%s", *end);
        emit(g, "answer data held=1\nexpect drained");
    }
}

static void write_shared_context(struct generator *g)
{
    FOR_EACH_OPERATION (g, op) {
        for (unsigned busy = 0; busy < 3; busy++) {
            begin_fresh_case(g, "QP %u of three has a backlog of %s", busy, op->stream_op);
            emit(g, "create qp as q0\ncreate qp as q1\ncreate qp as q2");
            emit(g, "answer open window=16\nanswer data after=200us");
            if (op->is_rdma)
                emit(g, "post %s qp=q%u size=600000", op->post, busy);
            else
                emit(g, "stream qp=q%u count=700 depth=700 size=16", busy);
            emit(g, "wait %u*200us\npost send qp=q%u\npost send qp=q%u\npost send", busy,
                 (busy + 1) % 3, (busy + 2) % 3);
            emit(g, "expect drained");
        }
    }
}

/* Verdicts alternate, so that they need more ranges than an ACK has. */
static void write_full_window(struct generator *g)
{
    emit(g, "stream to=iut count=0 buffers=256");
    begin_case(g);
    emit(g, "open as c\nrepeat 2\nrepeat %d\nuntil 2*i >= c.window", THOUSAND);
    emit(g, "inject send psn=+c.window-1-2*i floor=+0\ninject send psn=+2*i floor=+0 qkey=1");
    emit(g, "end\nend\ninject send psn=+c.window floor=+0");
    begin_case(g);
    emit(g, "open as c\nrepeat 2");
    for (unsigned bit = 0; bit < 15; bit++)
        emit(g, "inject send psn=+%llu floor=+0\ninject send psn=+%llu floor=+0 qkey=1", POWER(bit),
             3 * POWER(bit));
    emit(g, "inject send psn=+0\nend");
    begin_case(g);
    emit(g, "open as c\nrepeat %d\ninject send psn=+3*i\ninject send psn=+3*i+2 qkey=1\nend",
         HUNDREDS);
}

const struct sweep scale_sweeps[] = {
    {"scale/lossy-peers", "The IUT sends to 1,100 peers at once, with loss", write_lossy_peers,
     .is_whole = true},
    {"scale/silent-peers", "300 peers are all silent, or all not ready", write_silent_peers,
     SHORT_TIMERS, .is_whole = true},
    {"scale/senders", "1,100 peers send to the IUT at once", write_senders,
     "timers ack_delay=200us", .is_whole = true, .prefers_ecn = true},
    {"scale/contexts", "One peer opens thousands of contexts, and floods the IUT with OPENs",
     write_contexts, .is_whole = true},
    {"scale/qps", "1,100 QPs send and receive at once, with loss", write_qps,
     .needs = SRDLAB_CAN_QPS, .is_whole = true},
    {"scale/regions", "1,100 regions are accessed", write_regions, .needs = SRDLAB_CAN_WRITE,
     .is_whole = true},
    {"scale/refusing-qps", "Hundreds of WRs and destination QPs wait out an RNR",
     write_refusing_qps, .is_whole = true},
    {"scale/retry-among-traffic", "A WR waits out an RNR while other WRs keep flowing",
     write_retry_among_traffic, .settings = "timers rto_max=2ms rnr_min=100us rnr_max=200us"},
    {"scale/deep-queues", "Thousands of WRs are pending on one QP", write_deep_queues, SHORT_TIMERS,
     SRDLAB_CAN_QPS, .is_whole = true},
    {"scale/shared-context", "A QP with a backlog shares a context with others",
     write_shared_context, .needs = SRDLAB_CAN_QPS, .is_whole = true},
    {"scale/full-window", "A receiver's window fills from both ends", write_full_window,
     .is_whole = true},
    {"scale/full-window-with-delayed-acks", "The same while the receiver holds its ACKs",
     write_full_window, "timers ack_delay=1ms", .is_whole = true, .prefers_ecn = true},
    {0},
};
