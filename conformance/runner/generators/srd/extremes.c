/* Several fields of one packet or WR have unusual values at once. Each field is drawn by itself, so
 * every pair of values comes together many times. */
#include "fragments.h"

#include "protocols/srd/codec/wire.h"

/* What any packet may have. */
#define ODDITIES                                                                        \
    "{|||||flags=1|flags=2|flags=3|flags=0xfc|flags=0xff} "                             \
    "{||||extension=0xee|extension=0xeeeeeeee|extension=0xeeeeeeeeeeeeeeeeeeeeeeeeee} " \
    "ecn={ce|ce|ect0|ect0|ect1|not_ect}"
#define LABELS "{|||path=0|path=255} {|||attempt=255|attempt=128} {|||lag=0}"
#define SOURCE "{|||||qkey=0} {|||src_qp=0|src_qp=65535} {|||||from=other}"

enum {
    BATCH = 20,
    ARRIVAL_BATCHES = 30,
    REPLY_BATCHES = 40,
};

static void emit_odd_arrivals(struct generator *g, const char *qp)
{
    /* Few are long, since they cost most. */
    const char *size = random_below(g, BATCH) ? "{0|0|1|16|16|17}" : "{8928|8927|8900}";
    const char *place =
        has_regions(g) ? "address={r.address|r.address+64|r.address+r.size-16|r.address+r.size|0} "
                         "rkey={r.rkey|r.rkey|r.rkey|r.rkey+1|0}"
                       : "";

    emit(g, "post recv %s size={0|16|16|8928|8928|8928|65536} count={0|1|2|2}", *qp ? "qp=q" : "");
    emit(g, "inject send %s size=%s " SOURCE " " LABELS " " ODDITIES, qp, size);
    emit(g,
         "inject write %s size=%s %s extent={0|16|8928|0x40000000} " SOURCE " " LABELS " " ODDITIES,
         qp, size, place);
    emit(g, "inject read %s extent=%s %s " SOURCE " " LABELS " " ODDITIES, qp, size, place);
    emit_if(g, SRDLAB_CAN_QPS | SRDLAB_CAN_UD,
            "post recv qp=u size={0|16|8928}\ninject ud dest_qp=u size=%s " SOURCE " " ODDITIES,
            size);
}

static void write_odd_arrivals(struct generator *g)
{
    for (unsigned batch = 0; batch < ARRIVAL_BATCHES; batch++) {
        begin_fresh_case(g, "packets with unusual fields");
        emit_receiver(g, 1);
        emit(g, "open from=other");
        emit_if(g, SRDLAB_CAN_QPS, "create qp %s as q",
                can(g, SRDLAB_CAN_UNSOLICITED) && batch % 2 ? "unsolicited=1" : "");
        for (unsigned i = 0; i < BATCH; i++)
            emit_odd_arrivals(g, can(g, SRDLAB_CAN_QPS) ? "dest_qp=q" : "");
        emit_inspection(g);
        emit(g, "inspect counters");
    }
    begin_fresh_case(g, "the longest packets have longer headers too");
    emit_receiver(g, 8);
    FOR_EACH_ARRIVAL (g, kind)
        emit(g, "inject %s %s %s=%d extension=0xeeeeeeee", kind->type, kind->keys, kind->size_key,
             WIRE_MAX_BODY);
    FOR_EACH_ARRIVAL (g, kind) {
        begin_fresh_case(g, "a %s has each value of the flags", kind->type);
        emit_receiver(g, 0);
        emit(g, "repeat 64\npost recv\ninject %s %s flags=i\ninject %s %s flags=192+i\nend",
             kind->type, kind->keys, kind->type, kind->keys);
    }
}

static void emit_odd_exchange(struct generator *g, const struct operation *op)
{
    bool may_add_immediate = !op->is_rdma && can(g, SRDLAB_CAN_IMMEDIATE);

    emit(g, "forget\npost %s %s size={0|1|16|1100} {|||dest_qp=0|dest_qp=65535} %s", op->post,
         can(g, SRDLAB_CAN_QPS) ? "{qp=q|}" : "",
         may_add_immediate ? "{|immediate=0|immediate=0xffffffff}" : "");
    emit(g, "await data attempt=0 as p");
    if (g_str_equal(op->reply, "ack") && random_below(g, 2))
        emit(g, "inject ack of=earlier ranges=p.psn:{accepted|accepted|rnr|bad_qp|255} " ODDITIES);
    else
        emit(g,
             "inject %s of=p verdict={accepted|accepted|accepted|rnr|too_short|mismatch|1|255} "
             "{||hold_ns=0xffffffff} {|||path=255} {|||attempt=255} " ODDITIES,
             op->reply);
    emit(g, SETTLE "\ninject %s of=p", op->reply);
}

static void write_odd_replies(struct generator *g)
{
    for (unsigned batch = 0; batch < REPLY_BATCHES; batch++) {
        begin_fresh_case(g, "replies with unusual fields");
        emit_if(g, SRDLAB_CAN_QPS, "create qp rnr_retry={0|1} %s as q",
                can(g, SRDLAB_CAN_UNSOLICITED) ? "unsolicited={0|1}" : "");
        emit(g, "post send\nawait open as o\ninject grant of=o {|window=32768} "
                "{|psn=0|psn=0x3fffffffffffffff} "
                "{|max_packet=1232|max_packet=65535} {||capabilities=1|capabilities=2} " ODDITIES);
        emit(g, "answer open\nawait data as earlier\ninject ack of=earlier");
        for (unsigned i = 0; i < BATCH / 4; i++) {
            FOR_EACH_OPERATION (g, op)
                emit_odd_exchange(g, op);
        }
        emit_drain(g);
        emit(g, "inspect counters");
    }
}

/* What makes a packet of any type malformed. */
static const char *const common_flaws[] = {
    "service_port=0", "version=0",    "version=2", "version=255", "type=0",
    "type=10",        "type=255",     "hlen=0",    "hlen=15",     "hlen=255",
    "length=0",       "length=65535", "size=8929", "token=0",
};

static void emit_flaws(struct generator *g, const char *packet)
{
    FOR_EACH (const char *, flaw, common_flaws)
        emit(g, "inject %s %s", packet, *flaw);
    emit(g, SETTLE);
}

static void write_malformed_arrivals(struct generator *g)
{
    FOR_EACH_ARRIVAL (g, kind) {
        g_autofree char *packet = g_strdup_printf("%s %s", kind->type, kind->keys);

        begin_fresh_case(g, "each cause makes a %s malformed", kind->type);
        emit_receiver(g, 4);
        emit_flaws(g, packet);
        emit(g, "inject %s hlen=%u", packet, kind->header_size - 1);
        if (!g_str_equal(kind->type, "ud"))
            emit(g,
                 "inject %s psn=5 lag=6\ninject %s psn=5 lag=5 token=7\ninject %s "
                 "psn=0x8000000000000000 lag=0 context=c",
                 packet, packet, packet);
        emit(g, "open nonce={0|0xffffffffffffffff}\ninject %s\ninspect counters", packet);
        emit_inspection(g);
    }
    begin_fresh_case(g, "each cause makes an OPEN malformed");
    emit_flaws(g, "open");
    emit(
        g,
        "post recv count=2\nopen nonce=0\ninject send\nopen nonce=0xffffffffffffffff\ninject send");
}

/* `p` and the next three PSNs are in flight. */
static void write_malformed_replies(struct generator *g)
{
    static const char *const flaws[] = {
        "floor=0x8000000000000000",
        "floor=p.psn+4",
        "floor=p.psn-1",
        "psn=p.psn+4 ranges=p.psn:accepted",
        "psn=p.psn-1 floor=p.psn ranges=p.psn:accepted",
        "ranges=p.psn+1..p.psn+4:accepted",
        "ranges=p.psn+1:accepted,p.psn+4:accepted",
        "ranges=p.psn+1:accepted,p.psn+65535:accepted",
        "ranges=p.psn+1:accepted,p.psn+3..p.psn+2:accepted",
        "ranges=p.psn+1:accepted,p.psn+3:accepted,p.psn+2:accepted",
        "ranges=p.psn+1..p.psn+2:accepted,p.psn+2..p.psn+3:accepted",
        "ranges=p.psn+1:accepted,p.psn+1:accepted",
        "ranges=p.psn..p.psn+3:bad_qp",
        "psn=p.psn+2 ranges=p.psn:accepted,p.psn+1..p.psn+3:bad_qp",
        "psn=p.psn+3 verdict=rnr ranges=p.psn:accepted,p.psn+2..p.psn+3:bad_qp",
    };

    begin_fresh_case(g, "each cause makes a reply malformed, or names a PSN that was not sent");
    emit(g, "repeat 4\npost send\nend\nawait open as o");
    emit_flaws(g, "grant of=o");
    emit(g, "answer open\nawait data as p\nwait 2*latency+1ms");
    emit_flaws(g, "ack of=p");
    emit_flaws(g, "reset of=p");
    FOR_EACH (const char *, flaw, flaws)
        emit(g, "inject ack of=p %s\n" SETTLE, *flaw);
    emit_drain(g);
    if (!can(g, SRDLAB_CAN_READ))
        return;
    emit(g, "answer off\nanswer open\npost read as w\nawait data wr=w as p");
    emit_flaws(g, "response of=p");
    emit(
        g,
        "inject response of=p verdict=bad_rkey size=16\ninject response of=p psn=p.psn+1\n" SETTLE);
    emit_drain(g);
}

static void write_malformed(struct generator *g)
{
    write_malformed_arrivals(g);
    write_malformed_replies(g);
}

static void write_receive_buffers(struct generator *g)
{
    const unsigned largest_bits = 24;

    emit_receiver(g, 0);
    for (unsigned bit = 7; bit <= largest_bits; bit++) {
        begin_case(g);
        emit(g, "repeat 3\npost recv size=%llu+i\ninject send size=100\n" SETTLE, POWER(bit) - 1);
        emit_if(g, SRDLAB_CAN_QPS | SRDLAB_CAN_UD,
                "post recv qp=u size=%llu+i\ninject ud dest_qp=u size=100", POWER(bit) - 1);
        emit(g, "end");
    }
}

const struct sweep extreme_sweeps[] = {
    {"extremes/arrivals", "A receiver gets packets in which several fields are unusual",
     write_odd_arrivals, .settings = "mtu 9216"},
    {"extremes/arrivals-with-ecn", "The same with ECN echo, while the receiver holds its ACKs",
     write_odd_arrivals, "mtu 9216\nip 6\nextensions ecn\ntimers ack_delay=10us",
     .needs = SRDLAB_CAN_ECN},
    {"extremes/replies", "A sender gets replies in which several fields are unusual",
     .write = write_odd_replies},
    {"extremes/replies-with-ecn", "The same with ECN echo", write_odd_replies, "extensions ecn",
     .needs = SRDLAB_CAN_ECN},
    {"extremes/malformed", "Each kind of packet is malformed by each cause", write_malformed,
     .settings = "mtu 9216"},
    {"extremes/receive-buffers", "A receive buffer has each power of two as its length",
     write_receive_buffers, .needs = SRDLAB_CAN_RECEIVES},
    {0},
};
