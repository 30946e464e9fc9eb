/* Each event in each state of each operation, twice, among bystanders that must not be disturbed.
 */
#include "fragments.h"

#define SOON "within=rto_max/2+4*latency"

/* How far a send WR has come. The WR goes to QP 5, `o` is its OPEN and `p` its latest packet. */
struct state {
    const char *name;
    const char *grant;   /* the terms with which OPENs are answered, or NULL if they are not */
    const char *verdict; /* that `p` gets, or NULL */
    const char *steps;   /* that follow */
    bool is_for_rdma;
    bool is_at_last_packet; /* the one that needs a receive WR */
    bool is_behind_another;
    bool is_among_many; /* that are all rejected with RNR, and fill the window behind a bystander */
};

static const struct state states[] = {
    {"waits for an opening", .steps = ""},
    {"waits for the window", "window=1", .steps = "", .is_behind_another = true},
    {"is in flight", "", .steps = ""},
    {"has been sent again", "", .steps = "await data like=p as p"},
    {"has often been sent again", "", .steps = "repeat {2..9}\nawait data like=p as p\nend"},
    {"has been accepted, or its first part", "", "accepted", .steps = ""},
    {"is partly sent", "window=2", "accepted", "", .is_for_rdma = true},
    {"is partly rejected", "", "bad_rkey", "", .is_for_rdma = true},
    {"has its last packet in flight", "", NULL, "", true, .is_at_last_packet = true},
    {"waits out an RNR", "", "rnr", "", .is_at_last_packet = true},
    {"has a retry in flight", "", "rnr", "await data dest_qp=5 attempt=0 as p",
     .is_at_last_packet = true},
    {"waits for room to retry, among many", "window=24", "rnr", "wait 2*rnr_max+rto_max/2",
     .is_at_last_packet = true, .is_among_many = true},
    {"is in a retired context", "idle_ms=200", .steps = "wait 100ms+2*latency\npost send"},
    {"is partly accepted in a retired context", "idle_ms=200 window=2", NULL,
     "wait 100ms+2*latency\nanswer data dest_qp=5 times=2\nwait 2*rto_max", .is_for_rdma = true},
};

struct event {
    const char *verdict; /* that `p` gets twice, or NULL */
    const char *steps;
    uint64_t needs;
};

static const struct event events[] = {
    {NULL, "inject reset of=p\ninject reset of=p", 0},
    {NULL, "fail q", SRDLAB_CAN_QPS},
    {NULL, "destroy q\ncreate qp number=q as q", SRDLAB_CAN_QPS},
    {NULL, "disconnect", SRDLAB_CAN_AHS},
    {NULL, "disconnect to=other", SRDLAB_CAN_AHS},
    {NULL, "post send second=1\ndisconnect second=1", SRDLAB_CAN_AHS},
    {NULL, "post send second=1\ndisconnect", SRDLAB_CAN_AHS},
    {NULL, "fail bystander", SRDLAB_CAN_QPS},
    {"accepted", "", 0},
    {"rnr", "", 0},
    {"bad_qp", "", 0},
    {NULL, "inject ack of=p verdict=bad_qp\ninject response of=p verdict=no_ah", 0},
    {NULL, "inject response of=p size=p.extent\ninject response of=p size=p.extent",
     SRDLAB_CAN_READ},
    {NULL, "inject ack of=p ranges=p.psn+1..p.psn+{1..5}:{accepted|rnr|bad_qp}", 0},
    {NULL, "inject ack of=p psn=p.psn+1 ranges=p.psn:{accepted|rnr|bad_qp|99}", 0},
    {NULL, "post {read|write} dest_qp=5 as w\nanswer data wr=w\nwait 1ms",
     SRDLAB_CAN_READ | SRDLAB_CAN_WRITE},
    {NULL, "inject grant of=o\ninject grant of=o window=1", 0},
    {NULL, "wait " PAST_DEADLINE, 0},
    {NULL, "open\ninject send\ninject send token=p.token psn=p.psn", 0},
    {NULL, "modify qp=q state=sqd\npost send qp=q\nwait rto_max\nmodify qp=q state=rts",
     SRDLAB_CAN_QPS | SRDLAB_CAN_STATES},
};

static void emit_state(struct generator *g, const struct operation *op, const struct state *state)
{
    const char *qp = can(g, SRDLAB_CAN_QPS) ? "qp=q" : "";
    const char *bystander = can(g, SRDLAB_CAN_QPS) ? "qp=bystander" : "";

    emit(g, "answer open %s {|psn=1000}", state->grant ? state->grant : "to=other");
    emit(g, "answer data to=other dest_qp=8 verdict=rnr times=2");
    if (state->is_behind_another)
        emit(g, "post send %s dest_qp=6", bystander);
    if (state->is_at_last_packet && op->is_rdma)
        emit(g, "answer data dest_qp=5 flags=0");
    emit(g, "post %s %s dest_qp=5 size=%u", op->post, qp, op->size);
    emit(g, "post send %s dest_qp=6\npost send %s to=other", bystander, qp);
    emit(g, "post send %s to=other dest_qp=8\nawait open to=peer " SOON " as o", bystander);
    emit(g, "await data to=peer dest_qp=%d %s " SOON " as p", state->is_behind_another ? 6 : 5,
         state->is_at_last_packet && op->is_rdma ? "flags!=0" : "");
    if (state->is_among_many)
        emit(g, "answer data dest_qp=5 verdict=rnr\nrepeat 20\npost send %s dest_qp=5\nend", qp);
    if (state->verdict)
        emit(g, "forget\ninject %s of=p verdict=%s", op->reply, state->verdict);
    emit(g, "%s", state->steps);
    if (random_below(g, 2))
        emit(g, "post %s %s dest_qp=5 size=%u", op->post, qp, op->size);
}

static void write_sender_pair(struct generator *g, const struct operation *op,
                              const struct state *state, const struct event *event)
{
    begin_fresh_case(g, "a %s that %s", op->stream_op, state->name);
    emit(g, "post recv count=6\nopen as c\nrepeat 2\nanswer off\nforget");
    emit_if(g, SRDLAB_CAN_QPS, "create qp rnr_retry={7|7|3} %s as q\ncreate qp as bystander",
            can(g, SRDLAB_CAN_UNSOLICITED) ? "unsolicited={0|0|1}" : "");
    emit_if(g, SRDLAB_CAN_QPS, "post recv qp=q count=2\npost recv qp=bystander");
    emit(g, "inject send context=c as inbound");
    emit_state(g, op, state);
    if (event->verdict)
        emit(g, "repeat 2\ninject %s of=p verdict=%s\nend", op->reply, event->verdict);
    emit(g, "%s\n" SETTLE "\ninject send like=inbound", event->steps);
    emit_if(g, SRDLAB_CAN_QPS, "inject send context=c dest_qp=bystander");
    /* One round waits until the timers have run, and the other goes straight on. */
    emit(g, "wait {i*2*rto_max+i*2*rnr_max|2*rto_max+2*rnr_max-i*2*rto_max-i*2*rnr_max}");
    emit(g, "inject %s of=p", op->reply);
    emit(g, "answer off\nanswer open\nanswer data dest_qp=5 verdict={accepted|rnr|rnr|bad_qp} "
            "times=5 held={0|1}");
    emit(g, "answer data\nlenient off\nexpect drained\nlenient on");
    /* What the event has left behind shows in the next WR that needs a retry. */
    emit(g, "answer off\nanswer open\nanswer data verdict=rnr times=1\nanswer data\npost send "
            "dest_qp=5");
    emit(g, "post %s dest_qp=5 size=%u\nlenient off\nexpect drained\nlenient on", op->post,
         op->size);
    emit_if(g, SRDLAB_CAN_QPS, "destroy q\ndestroy bystander");
    if (!state->grant || *state->grant)
        emit(g, "wait idle/2+2*latency+1us");
    emit(g, "end%s", random_below(g, 4) ? "" : "\ninspect counters");
}

static void write_sender_pairs(struct generator *g, const char *stream_op)
{
    FOR_EACH_OPERATION (g, op) {
        FOR_EACH (struct state, state, states) {
            if (!g_str_equal(op->stream_op, stream_op) || (state->is_for_rdma && !op->is_rdma) ||
                (state->is_at_last_packet && !op->needs_receive_wr))
                continue;
            FOR_EACH (struct event, event, events) {
                if (can(g, event->needs))
                    write_sender_pair(g, op, state, event);
            }
        }
    }
}

static void write_send_pairs(struct generator *g)
{
    write_sender_pairs(g, "send");
}

static void write_write_pairs(struct generator *g)
{
    write_sender_pairs(g, "write");
}

static void write_write_immediate_pairs(struct generator *g)
{
    write_sender_pairs(g, "write_immediate");
}

static void write_read_pairs(struct generator *g)
{
    write_sender_pairs(g, "read");
}

/* Something that a receiver has had, or that happens to it. `p` is the packet. */
struct passage {
    const char *steps;
    uint64_t needs;
};

static const struct first_packet {
    const char *type;
    const char *keys;
    const char *before;
    uint64_t needs;
} first_packets[] = {
    {"send", "", "post recv qp=q", 0},
    {"send", "", "", SRDLAB_CAN_RECEIVES},
    {"send", "size=20", "post recv qp=q size=19", SRDLAB_CAN_RECEIVES},
    {"send", "qkey=1", "post recv qp=q", 0},
    {"write", "region=r", "", SRDLAB_CAN_WRITE},
    {"write", "region=r offset=r.size-8", "", SRDLAB_CAN_WRITE},
    {"write", "region=r", "disconnect", SRDLAB_CAN_WRITE | SRDLAB_CAN_AHS},
    {"write", "region=r immediate=1", "post recv qp=q size=0",
     SRDLAB_CAN_WRITE | SRDLAB_CAN_IMMEDIATE},
    {"write", "region=r immediate=1", "", SRDLAB_CAN_WRITE | SRDLAB_CAN_IMMEDIATE},
    {"write", "region=r immediate=1 unsolicited=1", "destroy q\ncreate qp unsolicited=1 as q",
     SRDLAB_CAN_WRITE | SRDLAB_CAN_IMMEDIATE | SRDLAB_CAN_UNSOLICITED},
    {"read", "region=r", "", SRDLAB_CAN_READ},
    {"read", "region=r", "disconnect", SRDLAB_CAN_READ | SRDLAB_CAN_AHS},
};

static const struct passage receiver_events[] = {
    {"post recv qp=q", 0},
    {"fail q", 0},
    {"destroy q", 0},
    {"destroy q\ncreate qp number=q as q\npost recv qp=q", 0},
    {"destroy q\ncreate qp number=q qkey=1 as q\npost recv qp=q", 0},
    {"connect", 0},
    {"connect\ndisconnect", SRDLAB_CAN_AHS},
    {"connect\nconnect second=1\ndisconnect second={0|1}", SRDLAB_CAN_AHS},
    {"destroy r", SRDLAB_CAN_WRITE},
    {"destroy r\ncreate region size=64 as r", SRDLAB_CAN_WRITE},
    {"connect\ninject write region=r", SRDLAB_CAN_WRITE},
    {"open nonce=c.nonce", 0},
    {"open\ninject send", 0},
    {"inject send psn=p.psn+1 lag=0", 0},
    {"inject send psn=p.psn+c.window-1 floor=p.psn", 0},
    {"inject send psn=p.psn+c.window floor=p.psn", 0},
    {"inject send psn=p.psn+c.window+1 lag=c.window", 0},
    {"inject send psn=p.psn+9 lag=0 crc=1\ninject send from=sibling context=c psn=p.psn+9 lag=0",
     0},
    {"inject read psn=p.psn extent=0\ninject send psn=p.psn", 0},
    {"inject reset token=c.token\ninject ack token=c.token psn=p.psn floor=p.psn+1", 0},
    {"post send as w\nawait data wr=w as d\ninject reset of=d", 0},
    {"wait idle-ack_delay-8*latency-100us", 0},
    {"wait 2*idle+ack_delay+2*latency+1us\n{open nonce=c.nonce|}", 0},
    {"repeat 70\ninject open from=sibling\nend", 0},
};

static void write_receiver_pair(struct generator *g, const struct first_packet *first,
                                const struct passage *event)
{
    begin_fresh_case(g, "a %s, an event, its duplicate and a new one", first->type);
    emit(g, "answer open\npost recv count=10\nopen from=other\nrepeat 2\nopen as c\nconnect");
    emit(g, "create qp as q\ninject send from=other as bystander");
    if (has_regions(g))
        emit(g, "create region size=64 as r");
    emit(g, "%s\ninject %s dest_qp=q %s as p\n%s", first->before, first->type, first->keys,
         event->steps);
    emit(g, "inject %s like=p\ninject %s copy=p", first->type, first->type);
    emit(g, "inject %s context=c dest_qp=q %s\ninject send like=bystander", first->type,
         first->keys);
    emit(g, "inject send from=other\n" SETTLE "\ninject %s like=p", first->type);
    emit_inspection(g);
    emit(g, "destroy q\nend%s", random_below(g, 4) ? "" : "\ninspect counters");
}

static void write_receiver_pairs(struct generator *g)
{
    FOR_EACH (struct first_packet, first, first_packets) {
        FOR_EACH (struct passage, event, receiver_events) {
            if (can(g, first->needs | event->needs))
                write_receiver_pair(g, first, event);
        }
    }
}

/* Each bit of `faults` makes one of the receive checks fail. */
static void emit_faulty_packets(struct generator *g, unsigned faults)
{
    enum {
        BAD_QKEY = 1,
        NO_AH = 2,
        UNSOLICITED = 4,
        BAD_RKEY = 8,
        NO_WR = 16,
        TOO_SHORT = 32
    };
    g_autofree char *keys =
        g_strdup_printf("dest_qp=q from=%s qkey=q.qkey+%d ecn={ce|ect0}",
                        faults & NO_AH ? "other" : "peer", !!(faults & BAD_QKEY));
    const char *place = faults & BAD_RKEY ? "region=r offset=r.size-1" : "region=r";

    if (!(faults & NO_WR))
        emit(g, "post recv qp=q count=4 size=%d", faults & TOO_SHORT ? 15 : 16);
    emit(g, "inject send %s\ninject ud %s\ninject write %s size=0\ninject read %s extent=0", keys,
         keys, keys, keys);
    emit_if(g, SRDLAB_CAN_WRITE, "inject write %s %s", keys, place);
    emit_if(g, SRDLAB_CAN_WRITE | SRDLAB_CAN_IMMEDIATE,
            "inject write %s %s immediate=1 unsolicited=%d\n"
            "inject write %s size=0 immediate=0 unsolicited=%d",
            keys, place, !!(faults & UNSOLICITED), keys, !!(faults & UNSOLICITED));
    emit_if(g, SRDLAB_CAN_READ, "inject read %s %s extent=%s", keys, place,
            faults & TOO_SHORT ? "c.max_packet-35" : "16");
    emit(g, SETTLE "\ndestroy q");
}

static void write_check_order(struct generator *g)
{
    static const struct passage qps[] = {
        {"create qp as q", 0},
        {"create qp unsolicited=1 as q", SRDLAB_CAN_UNSOLICITED},
        {"create qp unreliable=1 as q", SRDLAB_CAN_UD},
        {"create qp as q\nfail q", 0},
    };
    const unsigned combinations = 64;

    FOR_EACH (struct passage, qp, qps) {
        for (unsigned access = 0; can(g, qp->needs) && access < 4; access++) {
            begin_fresh_case(g, "each combination of faults");
            emit(g, "connect\nopen as c\nopen from=other");
            if (has_regions(g))
                emit(g, "create region readable=%u writable=%u as r", access / 2, access % 2);
            for (unsigned faults = 0; faults < combinations; faults++) {
                emit(g, "%s", qp->steps);
                emit_faulty_packets(g, faults);
            }
            emit_inspection(g);
            emit(g, "inspect counters");
        }
    }
}

#define PAIR_TIMERS "timers deadline=400ms idle=4s rto_max=25ms rnr_min=2ms"

const struct sweep pair_sweeps[] = {
    {"pairs/send", "Each event happens in each state of a SEND", write_send_pairs,
     .settings = PAIR_TIMERS},
    {"pairs/write", "Each event happens in each state of a WRITE", write_write_pairs, PAIR_TIMERS,
     .needs = SRDLAB_CAN_WRITE, .prefers_ecn = true},
    {"pairs/write-immediate", "Each event happens in each state of a WRITE with immediate data",
     write_write_immediate_pairs, PAIR_TIMERS, .needs = SRDLAB_CAN_WRITE | SRDLAB_CAN_IMMEDIATE},
    {"pairs/read", "Each event happens in each state of a READ", write_read_pairs, PAIR_TIMERS,
     .needs = SRDLAB_CAN_READ},
    {"pairs/receiver", "Each event comes between each kind of packet and its duplicate",
     write_receiver_pairs, .needs = SRDLAB_CAN_QPS},
    {"pairs/receiver-with-delayed-acks", "The same while the receiver holds its ACK",
     write_receiver_pairs, "timers ack_delay=500us", .needs = SRDLAB_CAN_QPS, .prefers_ecn = true},
    {"pairs/receive-checks", "Each kind of packet fails each combination of the receive checks",
     write_check_order, .needs = SRDLAB_CAN_QPS},
    {"pairs/receive-checks-with-ecn", "The same with ECN echo", write_check_order, "extensions ecn",
     .needs = SRDLAB_CAN_QPS | SRDLAB_CAN_ECN},
    {0},
};
