/* Sweeps of both roles of a RoCE device: what it has to discard, long messages and long runs, and
 * several QPs at once. */
#include "fragments.h"

enum {
    LONG_MESSAGE = (1 << 20) + 1,
    /* Past 2^16; in real time, where each takes far longer, past 2^12. */
    MANY_MESSAGES = 66000,
    MANY_MESSAGES_IN_REAL_TIME = 4200,
    MANY_RNR_NAKS = 300,
};

static void write_discards(struct generator *g)
{
    static const struct {
        const char *key;
        const char *rule;
    } faults[] = {{"flip=13", "ROCE-FMT-3"},
                  {"crc=0", "ROCE-FMT-3"},
                  {"pkey=0x8001", "ROCE-FMT-8"},
                  {"from=other", "ROCE-FMT-8"},
                  {"dest_qp=iut.number+4000", "ROCE-FMT-8"}};
    static const char *const packets[][2] = {
        {"send", "send"},
        {"send", "write region=r"},
        {"send", "read region=r"},
        {"send", "atomic region=r"},
        {"send", "send psn=+1"},
        {"send", "send psn=-1"},
        {"send", "ack of=p"},
        {"send", "ack of=p verdict=sequence"},
        {"send", "ack of=p verdict=rnr"},
        {"write", "ack of=p verdict=remote_access"},
        {"read", "response of=p"},
        {"atomic", "atomic_ack of=p"},
    };

    emit(g, "create region as r");
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        for (size_t k = 0; k < G_N_ELEMENTS(packets); k++) {
            begin_connection(g, "%s", "");
            emit(g, "rule %s\npost recv\npost %s\nawait data as p\nwait latency", faults[i].rule,
                 packets[k][0]);
            emit(g, "inject %s %s\nexpect nothing for=latency+5ms\ninspect memory region=r",
                 packets[k][1], faults[i].key);
        }
    }
}

static void post_long(struct generator *g, unsigned mtu)
{
    unsigned packets = LONG_MESSAGE / mtu;

    begin_connection(g, "path_mtu=%u timeout=16", mtu);
    emit(g, "answer data psn=+%u skip=1\nanswer data", packets - 3);
    emit(g, "post send size=%u\npost write size=%u immediate=1\nexpect drained", LONG_MESSAGE,
         LONG_MESSAGE);
    emit(g, "rule ROCE-REQ-18\ncheck failed = 0");
    begin_connection(g, "path_mtu=%u timeout=16", mtu);
    emit(g, "rule ROCE-REQ-4\npost read size=%u as w\nawait read as p", LONG_MESSAGE);
    emit(g,
         "repeat %u\ninject response of=p psn=+i\nend\nanswer data\nexpect completion wr=w "
         "within=10s",
         packets - 3);
}

static void inject_long(struct generator *g, unsigned mtu)
{
    static const char *const types[] = {"send", "write"};
    unsigned packets = LONG_MESSAGE / mtu;

    begin_connection(g, "path_mtu=%u", mtu);
    emit(g, "rule ROCE-RSP-14\npost recv size=%u", LONG_MESSAGE);
    FOR_EACH (const char *, type, types) {
        emit(g, "inject %s part=first%s", *type, type == types ? "" : " region=r length=r.size");
        emit(g, "repeat %u\ninject %s part=middle\nend\ninject %s part=last size=1 as p",
             packets - 1, *type, *type);
        emit(g, "expect verdict of=p is=accepted within=1s");
    }
    emit(g,
         "inject read region=r length=r.size as p\nexpect response part=last within=10s\nforget");
    emit(g, "inject read psn=p.psn+%u region=r offset=%u length=%u\nexpect response part>=last",
         packets - 1, (packets - 1) * mtu, mtu + 1);
    emit_verdicts(g);
}

static void write_long_messages(struct generator *g)
{
    emit(g, "create region size=%u as r", LONG_MESSAGE);
    for (unsigned mtu = g->target->is_real_time ? 4096 : 256; mtu <= 4096; mtu *= 16) {
        post_long(g, mtu);
        inject_long(g, mtu);
    }
}

static void write_long_runs(struct generator *g)
{
    unsigned count = g->target->is_real_time ? MANY_MESSAGES_IN_REAL_TIME : MANY_MESSAGES;

    emit(g, "create region as r");
    begin_connection(g, "%s", "");
    emit(g,
         "rule ROCE-RSP-7\nrepeat %u\nrepeat 9\ninject write region=r size=1 "
         "ack_request=0\nend\ninject write region=r size=1 as p\nend",
         count / 10);
    emit(g, "expect ack like=p msn=%u", count);
    begin_connection(g, "retry_cnt=1");
    emit(g,
         "rule ROCE-REQ-11\npost send as w\nrepeat %u\nexpect send as p\ninject ack of=p "
         "verdict=rnr\nend\nanswer data\nexpect completion wr=w",
         MANY_RNR_NAKS);
}

/* Whatever befalls one QP, the other has to mend a loss by its own timeout. Their PSNs are the
 * same. */
static void write_neighbours(struct generator *g)
{
    static const char *const events[] = {
        "inject ack of=p",
        "inject ack of=p verdict=sequence",
        "inject ack of=p verdict=rnr code=31",
        "inject ack of=p verdict=remote_access",
        "inject send qp=q part=last",
        "wait 30ms",
        "fail q",
        "connect qp=q",
        "destroy q",
    };

    FOR_EACH (const char *, event, events) {
        begin_connection(g, "send_psn=7 timeout=15");
        emit(g, "create qp as q\nconnect qp=q send_psn=7 timeout=12 retry_cnt=0\nrule ROCE-REQ-5");
        emit(g,
             "post send data=\"lost\" as w\nawait send data=\"lost\"\npost send qp=q\nawait send "
             "qp=q as p\n%s",
             *event);
        emit(g, "expect no completion wr=w\nexpect send data=\"lost\" within=1s as p\ninject ack "
                "of=p\nexpect completion wr=w");
        emit(g, "%s", g_str_equal(*event, "destroy q") ? "" : "destroy q");
    }
}

const struct sweep roce_extreme_sweeps[] = {
    ROCE_SWEEP("discards", "Every kind of packet comes with each fault that makes a device drop it",
               write_discards, NULL, CAN_ALL),
    ROCE_SWEEP("long-messages", "Each operation moves more than 1 MiB, with a loss near its end",
               write_long_messages, LARGEST_MTU, CAN_ALL, .is_whole = true),
    ROCE_SWEEP("long-runs", "Thousands of messages are counted, and hundreds of RNR NAKs are borne",
               write_long_runs, NULL, SRDLAB_CAN_WRITE, .is_whole = true),
    ROCE_SWEEP("neighbours", "One QP meets every event while another waits for a timeout",
               write_neighbours, NULL, SRDLAB_CAN_QPS),
    {0},
};
