/* Each route and each port fails in turn. */
#include "fragments.h"

enum {
    ROUTES = 8,
    FIRST_RATE_MBIT = 100,
};

static void write_dead_routes(struct generator *g)
{
    static const char *const directions[] = {"forward", "reverse"};

    emit(g, "hosts a b\npaths %d\nnetem delay 10us\nstream count=0 buffers=64", ROUTES);
    emit(g, "rule SRD-WR-10");
    FOR_EACH (const char *, direction, directions) {
        for (unsigned route = 0; route < ROUTES; route++) {
            begin_case(g);
            emit(g, "netem %s route %u loss 100%%", *direction, route);
            /* Lone messages, each in a new context, and then a stream. */
            emit(g, "restart on=b\nrepeat 4\nrestart on=a\npost send\nexpect drained\nend");
            emit(g, "stream op=mix count=150 size=16 buffers=0\nexpect drained");
            emit(g, "check failed = 0\nheal\nnetem delay 10us");
        }
    }
}

static void write_dead_ports(struct generator *g)
{
    const struct operation *op = next_operation(g, NULL);

    /* Each group of ports has a turn, and so has each operation. */
    for (unsigned turn = 0; turn < PORT_GROUPS || op->is_rdma; turn++) {
        unsigned group = turn % PORT_GROUPS;

        begin_fresh_case(g, "the ports that leave the remainder %u fail", group);
        emit(g, "answer open\nanswer data held=1\nstream count={200..1100} size=16 depth=64");
        emit(g, "expect drained");
        emit_dead_ports(g, group, op->stream_op);
        op = next_operation(g, op);
        op = op ? op : next_operation(g, NULL);
        emit_drain(g);
    }
    begin_fresh_case(g, "nearly all ports fail, and then work again");
    emit(g, "answer open\nanswer data port={0..22} modulo=23\nstream count=1100 size=16 depth=64");
    emit(g, "wait deadline\nanswer data held=1\nexpect drained\nstream count=1100 size=16\nexpect "
            "drained");
}

static void write_reply_ports(struct generator *g)
{
    static const char *const types[] = {"send", "read", "open"};

    static const char *const kinds[] = {"", "qkey=1", "token=7 psn=i"};

    FOR_EACH (const char *, kind, kinds) {
        begin_fresh_case(g, "the transmissions of a packet get each kind of reply");
        emit(g, "post recv count=8\nopen\nrepeat 8\ninject send %s as p", *kind);
        emit(g,
             "repeat 9\n" SETTLE "\ninject send like=p {path=p.path port=p.port|} as p\nend\nend");
    }
    FOR_EACH (const char *, type, types) {
        for (unsigned first = 0; first <= UINT8_MAX; first += 32) {
            begin_fresh_case(g, "each transmission of a %s names one path, from %u on", *type,
                             first);
            emit(g, "open\nrepeat 32\ninject %s path=%u+i attempt=i/16*250 as p", *type, first);
            emit(g,
                 "repeat 8\n" SETTLE
                 "\ninject %s like=p {path=p.path|path=p.path port=p.port|} as p",
                 *type);
            emit(g, "end\nend");
        }
    }
}

/* A READ's bytes cross the network in the other direction. The second transfer meets a narrower
 * link, in a context that has already slowed down once. */
static void write_bottlenecks(struct generator *g)
{
    emit(g, "hosts a b\nnetem delay {100..400}us\nrule SRD-CC-3");
    FOR_EACH_OPERATION (g, op) {
        const char *link = g_str_equal(op->reply, "response") ? "a" : "b";

        if (op->is_rdma && op->needs_receive_wr)
            continue;
        begin_case(g);
        emit(g, "restart on=a\nrestart on=b");
        for (unsigned rate = FIRST_RATE_MBIT; rate >= FIRST_RATE_MBIT / 4; rate /= 4) {
            emit(g, "netem downlink %s rate %umbit limit {32..64}\nmark", link, rate);
            emit(g, "stream op=%s %s\nexpect drained", op->stream_op,
                 op->is_rdma ? "count=11 size=150000 depth=11" : "count=1100 size=200 depth=512");
            emit(g, "assume sent-resent >= 1000\ncheck 2*resent < sent");
        }
        emit(g, "netem downlink %s delay 0", link);
    }
}

const struct sweep route_sweeps[] = {
    {"routes/bottlenecks", "Each operation meets a bottleneck, and then a narrower one",
     write_bottlenecks, .is_whole = true, .has_network = true},
    {"routes/each-route", "Each route dies in turn, in each direction", write_dead_routes,
     .has_network = true},
    {"routes/each-port", "Each of the sender's ports stops working in turn", write_dead_ports,
     .is_whole = true},
    {"routes/reply-ports", "Replies vary their port, whichever path the packets name",
     .write = write_reply_ports},
    {0},
};
