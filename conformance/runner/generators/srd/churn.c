/* Whatever can be created, expire, fail or be reused does so more often than a table holds. A
 * bystander that was there from the start is used throughout. */
#include "fragments.h"

#define PAST_EXPIRY "wait 2*idle+ack_delay+2*latency+1us"

enum {
    /* For what takes many calls each time. */
    FEWER = 280,
    /* More than there are QP numbers. */
    ALL_NUMBERS = 66000,
};

/* The packet after the expiry shows that the context is gone, so its room has to be free. */
static void write_expiries(struct generator *g)
{
    begin_fresh_case(g, "contexts expire one by one");
    emit(g, "repeat %u\nopen\ninject send qkey=1 as p\n" PAST_EXPIRY "\ninject send like=p\nend",
         MANY);
    emit(g, "post recv\nopen\ninject send");
    begin_fresh_case(g, "contexts expire in batches, with nothing to remind the receiver");
    emit(g, "repeat 20\nrepeat 60\nopen\ninject send qkey=1\nend\n" PAST_EXPIRY "\nend");
}

static void write_contexts(struct generator *g)
{
    begin_fresh_case(g, "contexts are reset");
    emit(g, "answer open\nanswer data to=other\nrepeat %u\npost send as w", MANY);
    emit(g, "await data wr=w as p\ninject reset of=p\nforget\nend\npost send to=other");
    emit_drain(g);
    begin_fresh_case(g, "contexts retire");
    emit(g, "answer open idle_ms=200\nanswer data\nrepeat %u\npost send\nwait 200ms\nend",
         MANY / 4);
    emit_drain(g);
    begin_fresh_case(g, "openings and PSNs reach their deadlines");
    emit(g, "answer open to=peer\nrepeat %d\npost send to=other\npost send", FEWER);
    emit(g, "expect drained\nend\npost send\npost send to=other");
    emit_drain(g);
    begin_case(g);
    emit(g, "repeat %d\nrestart\nopen\npost send\nexpect drained\nend", FEWER);
}

static void write_failures(struct generator *g)
{
    FOR_EACH_OPERATION (g, op) {
        begin_fresh_case(g, "%s is rejected again and again", op->stream_op);
        emit(g, "answer open\nanswer data dest_qp=5 verdict=bad_qp held=1\nanswer data");
        emit(g, "stream op=%s dest_qp=5 count=%u size=%u", op->stream_op,
             op->is_rdma ? MANY / 4 : MANY, op->is_rdma ? 1500 : 16);
        emit(g, "expect drained\npost %s\nexpect drained\ninspect counters", op->post);
    }
    begin_fresh_case(g, "messages are too long, and refused by one destination QP after another");
    emit(g, "answer open\nrepeat %u\nanswer data verdict=rnr times=1\nanswer data times=1",
         MANY / 4);
    emit(g, "post send size=max_send+1\npost send dest_qp=i\nexpect drained\nend");
    emit_drain(g);
    begin_fresh_case(g, "the receiver rejects again and again");
    emit(g, "open\nrepeat %u\npost recv size=8\ninject send\ninject send\ninject send crc=0",
         MANY / 4);
    emit(g, "inject send token=7 psn=0\nend\npost recv\ninject send\ninspect counters");
}

static void write_qps(struct generator *g)
{
    begin_fresh_case(g, "QPs are flushed with WRs in flight");
    emit(g, "answer open\nanswer data dest_qp=77\nopen\nrepeat %u\ncreate qp as q", MANY / 2);
    emit(g, "post recv qp=q count=2\npost send qp=q dest_qp=5\npost send qp=q dest_qp=5");
    emit(g, "inject send dest_qp=q\nwait 30us\ndestroy q\nend\npost send");
    emit_drain(g);
    begin_fresh_case(g, "more QPs than there are numbers");
    emit(g, "create qp qkey=5 as kept\nopen\nrepeat %d\nrepeat 999", ALL_NUMBERS / 1000);
    emit(g, "create qp as q\ndestroy q\nend\ncreate qp as q\npost recv qp=q\npost recv qp=kept");
    emit(g, "post recv\ninject send dest_qp=q\ninject send dest_qp=kept qkey=5\ninject send");
    emit(g, SETTLE "\nfail q\ndestroy q\nend");
}

static void write_ahs(struct generator *g)
{
    begin_case(g);
    emit(g, "answer open\nanswer data dest_qp=77\nconnect to=other\nopen\nopen from=other");
    emit(g, "repeat %u\nrepeat 9\npost send dest_qp=5\nwait 10us\ndisconnect\nend", MANY / 10);
    emit(g, "inject write size=0\nconnect\npost recv count=2\ninject send\ninject send from=other");
    emit(g, "post send\npost send to=other\nexpect drained\n" SETTLE "\ndisconnect\nend");
}

static void write_regions(struct generator *g)
{
    begin_case(g);
    emit(g, "connect\nopen\ncreate region as kept\ncreate region size=32 as first\ndestroy first");
    emit(g, "repeat %u\ncreate region size=32 as r\ninject write region=r", MANY);
    emit(g, "inject write region=first\n" SETTLE "\ndestroy r\nend\ninject write region=r");
    emit(g, "inject write region=kept\ninspect memory region=kept\ninspect memory region=first");
}

const struct sweep churn_sweeps[] = {
    {"churn/expiries", "Thousands of a receiver's contexts expire", write_expiries, SHORT_TIMERS,
     .is_whole = true},
    {"churn/contexts", "Thousands of a sender's contexts are reset, retire or fail", write_contexts,
     SHORT_TIMERS, .is_whole = true},
    {"churn/failures", "Thousands of WRs and packets are rejected", write_failures,
     .is_whole = true},
    {"churn/qps", "QPs are created and destroyed until their numbers run out", write_qps,
     .needs = SRDLAB_CAN_QPS, .is_whole = true},
    {"churn/ahs", "Thousands of AHs are destroyed with a WR in flight", write_ahs,
     .needs = SRDLAB_CAN_AHS, .is_whole = true},
    {"churn/regions", "Thousands of regions are registered and deregistered", write_regions,
     .needs = SRDLAB_CAN_WRITE, .is_whole = true},
    {0},
};
