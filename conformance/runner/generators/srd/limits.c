/* Every field, timer and parameter at its least and its greatest legal value. */
#include "fragments.h"

#include "protocols/srd/codec/wire.h"

enum {
    RETRIES_THAT_SHOW_NO_LIMIT = 300,
};

static void write_timed_sender(struct generator *g)
{
    begin_fresh_case(g, "an opening and then a PSN reach their deadlines, twice");
    emit(g, "repeat 2\nanswer off\npost send\nwait " PAST_DEADLINE "\nanswer open\npost send");
    emit(g, "wait deadline/2\npost send\nwait " PAST_DEADLINE "\nwait idle/2\nend");
    begin_fresh_case(g, "replies come just before the deadline");
    emit(g, "post send as w\nawait open as o\nwait deadline-4*latency-10us\ninject grant of=o");
    emit(g, "answer open\nawait data wr=w as p\nwait deadline-4*latency-10us\ninject ack of=p");
    emit_drain(g);
    begin_fresh_case(g, "the wait after an RNR grows to its ceiling");
    emit(g, "answer open\nanswer data verdict=rnr times=40\nanswer data\npost send as w");
    emit(g, "await completion wr=w within=80*rnr_max+deadline\nanswer off\nanswer open");
    emit(g, "answer data verdict=rnr times=600\nanswer data\nrepeat 100\npost send\nend");
    emit(g, "wait 8*rnr_max");
    emit_drain(g);
    begin_fresh_case(g, "a context is used again around half of the idle time");
    emit(g, "answer open\nanswer data\nrepeat 8\npost send\nwait idle/2-40us+i*10us\nend");
    emit(g, "post send\nwait idle/2+2*latency+1us\npost send");
    emit_drain(g);
}

static void write_timed_receiver(struct generator *g)
{
    static const char *const uses[] = {
        "open nonce=c.nonce",      "inject send",          "inject send qkey=1",
        "inject send like=p as p", "inject read extent=0", "inject write size=0",
    };

    FOR_EACH (const char *, use, uses) {
        begin_fresh_case(g, "a context is kept alive by: %s", *use);
        emit(g, "connect\npost recv count=6\nopen as c\nwait idle-ack_delay-4*latency-10us");
        emit(g, "inject send as p\nrepeat 3\nwait idle-ack_delay-4*latency-10us\n%s\nend", *use);
        emit(g, "wait idle-ack_delay-4*latency-10us\ninject send like=p\ninject send");
        emit(g, "wait 2*idle+ack_delay+2*latency+1us\n%s\ninject send like=p", *use);
    }
    begin_fresh_case(g, "packets arrive while replies are held");
    emit_receiver(g, 40);
    emit(g, "open from=other\nrepeat 12\nwait ack_delay/5\ninject send from=other");
    emit_arrivals(g);
    emit(g, "inject open\ninject send token=7 psn=0\nend");
}

static void write_timers(struct generator *g)
{
    write_timed_sender(g);
    write_timed_receiver(g);
}

static void write_packet_sizes(struct generator *g)
{
    begin_fresh_case(g, "the longest packets that can be sent");
    emit(g, "answer open max_packet=65535\nanswer data");
    emit_if(g, SRDLAB_CAN_QPS | SRDLAB_CAN_UD, "create qp unreliable=1 as u");
    emit(g, "repeat 16\npost send size=max_send-1+i");
    emit_if(g, SRDLAB_CAN_QPS | SRDLAB_CAN_UD, "post send qp=u size=max_send-1+i");
    emit(g, "end\npost send size=65536\npost send size=65552");
    FOR_EACH_OPERATION (g, op) {
        if (op->is_rdma)
            emit(g, "repeat 28\npost %s size=max_send-17+i\nend\npost %s size=70000", op->post,
                 op->post);
    }
    emit_drain(g);
    begin_fresh_case(g, "the longest packets that can be received");
    emit_receiver(g, 30);
    emit(g, "repeat 3\ninject send size=c.max_packet-45+i\ninject send size=%d+i",
         WIRE_MAX_BODY - 1);
    emit_if(g, SRDLAB_CAN_WRITE, "inject write region=r size=c.max_packet-61+i");
    emit_if(g, SRDLAB_CAN_READ, "inject read region=r extent=c.max_packet-37+i");
    emit_if(g, SRDLAB_CAN_READ, "inject read region=r extent=%d+i", WIRE_MAX_BODY - 1);
    emit(g, "end");
    emit_inspection(g);
}

static void write_exchange(struct generator *g)
{
    begin_case(g);
    emit_receiver(g, 8);
    emit_arrivals(g);
    emit(g, "inject send port=0\ninject send port=65535\nopen from=other\ninject send from=other");
    emit(g, "answer open\nanswer data loss=20\npost send to=other\npost send to=iut qkey=1");
    emit(g, "stream count=1100 size=16\nexpect drained");
}

/* The first PSN stays unresolved for a while, so that the window fills. */
static void write_grant(struct generator *g, const char *terms)
{
    begin_fresh_case(g, "a GRANT with %s", terms);
    emit(g, "answer open %s\nanswer data dest_qp=77\npost send dest_qp=5", terms);
    emit(g, "stream count=%d depth=300 size=16", g_str_has_prefix(terms, "window") ? 300 : 10);
    emit_operations(g, "");
    emit(g, "repeat 3\npost send size=1187+i\npost send size=max_send-1+i\nend");
    emit(g, "wait 4*rto_max\nanswer data\nexpect drained\nwait 100ms+2*latency");
    emit_operations(g, "");
    emit_drain(g);
}

static void write_grants(struct generator *g)
{
    static const char *const terms[] = {
        "window=1",
        "window=2",
        "window=3",
        "window=63",
        "window=64",
        "window=65",
        "window=100",
        "window=255",
        "window=256",
        "window=257",
        "window=32767",
        "window=32768",
        "idle_ms=200",
        "idle_ms=201",
        "idle_ms=4295",
        "idle_ms=65536",
        "idle_ms=3600000",
        "psn=0",
        "psn=0x3fffffffffffffff",
        "token=1 times=1",
        "token=0xfffffffffffffffe times=1",
        "token=0x100000000 times=1",
        "capabilities=0",
        "capabilities=1",
        "capabilities=2",
        "capabilities=0xfffc",
        "capabilities=0xffff",
        "max_packet=1232",
        "max_packet=1233",
        "max_packet=1471",
        "max_packet=32768",
        "max_packet=65535",
        "ack_delay_us=1",
        "ack_delay_us=10000",
    };
    static const char *const malformed[] = {
        "window=0", "window=32769",    "idle_ms=199", "idle_ms=3600001", "psn=0x4000000000000000",
        "token=0",  "max_packet=1231",
    };
    static const unsigned idle_times_ms[] = {200, 201, 4295, 8591, 65535, 65736, 131272, 3600000};

    FOR_EACH (const char *, term, terms)
        write_grant(g, *term);
    FOR_EACH (const char *, term, malformed) {
        begin_fresh_case(g, "a GRANT with %s is malformed", *term);
        emit(g, "post send\nawait open as o\ninject grant of=o %s\n" SETTLE, *term);
        emit_drain(g);
    }
    FOR_EACH (unsigned, idle, idle_times_ms) {
        begin_fresh_case(g, "the peer's idle time is %u ms", *idle);
        emit(g, "answer open idle_ms=%u\nanswer data\nrepeat 2\npost send", *idle);
        emit(g, "wait %ums/2+rto_max\nend\npost send", *idle);
        emit_drain(g);
    }
}

static void write_rnr_counts(struct generator *g)
{
    FOR_EACH_OPERATION (g, op) {
        for (unsigned count = 0; op->needs_receive_wr && count <= WIRE_RNR_FOREVER; count++) {
            const char *last_packet = op->is_rdma ? "flags!=0" : "";
            unsigned most = count < WIRE_RNR_FOREVER ? count + 2 : RETRIES_THAT_SHOW_NO_LIMIT;

            begin_fresh_case(g, "%s with the retry count %u", op->post, count);
            emit(g, "create qp rnr_retry=%u as q\nrepeat 2\nrepeat %u", count, count + 2);
            emit(g,
                 "answer off\nanswer open\nanswer data %s verdict=rnr times=i "
                 "{|loss=30|duplicate=50}",
                 last_packet);
            emit(g, "answer data\npost %s qp=q size=%u\nexpect drained\nend\nend", op->post,
                 op->size);
            emit(g, "answer off\nanswer open\nanswer data %s verdict=rnr times=%u*3", last_packet,
                 most);
            emit(g, "answer data\nrepeat 3\npost %s qp=q size=%u\nend", op->post, op->size);
            emit(g, "wait %u*6*rnr_max", most);
            emit_drain(g);
        }
    }
}

static void write_verdicts(struct generator *g)
{
    FOR_EACH_OPERATION (g, op) {
        for (unsigned first = 0; first <= UINT8_MAX; first += 32) {
            begin_fresh_case(g, "%s gets the verdicts from %u on", op->post, first);
            emit(g, "repeat 32\nanswer off\nanswer open\nanswer data verdict=%u+i times=2 held=1",
                 first);
            emit(g, "answer data\npost %s\npost %s size=%u\npost send", op->post, op->post,
                 op->size);
            emit(g, "expect drained\nend\ninspect counters");
        }
    }
}

static void write_round_trips(struct generator *g)
{
    static const char *const round_trips[] = {
        "0",
        "1us",
        "1ms",
        "rto_max-1us",
        "rto_max",
        "3*rto_max",
        "deadline/2",
        "deadline-4*latency-1ms",
        "deadline+deadline/8",
        "idle/2+1ms",
    };
    static const char *const holds[] = {"0",          "1",          "21000",
                                        "0x7fffffff", "0x80000000", "0xffffffff"};

    FOR_EACH (const char *, round_trip, round_trips) {
        begin_fresh_case(g, "a round trip of %s", *round_trip);
        emit(g, "answer open after=%s\nanswer data after=%s\nrepeat 4", *round_trip, *round_trip);
        emit_operations(g, "");
        emit(g, "wait %s\nend\nexpect drained\nanswer off\npost send\nwait " PAST_DEADLINE,
             *round_trip);
        emit_drain(g);
    }
    FOR_EACH (const char *, hold, holds) {
        begin_fresh_case(g, "replies that claim to have been held for %s ns", *hold);
        emit(g, "answer open\nrepeat 20\npost send as w\nawait data wr=w as p\nwait 20us");
        emit(g, "inject ack of=p hold_ns=%s\nend\npost send\nwait " PAST_DEADLINE, *hold);
        emit_drain(g);
    }
}

/* Each happens in a second context too. */
static void write_bursts(struct generator *g)
{
    static const unsigned sizes[] = {8, 2049, 8900, 70000};

    FOR_EACH_OPERATION (g, op) {
        FOR_EACH (unsigned, size, sizes) {
            unsigned depth = *size > 2049 ? 700000 / *size : 300;

            if (*size > WIRE_MAX_BODY && !op->is_rdma)
                continue;
            begin_fresh_case(g, "a burst of %s with %u bytes meets silence", op->stream_op, *size);
            emit(g, "repeat 2\nanswer off\nanswer open window=32768");
            emit(g, "stream op=%s count=%u depth=%u size=%u", op->stream_op, depth, depth, *size);
            emit(g, "forget\nawait data as p\nrepeat 10\nwait rto_max/2\ninject ack of=p crc=0");
            emit(g, "inject ack of=p token=7\ninject ack of=p from=sibling\ninject open\npost "
                    "send\nend");
            emit(g, "answer data held=1\nexpect drained\nanswer off\nanswer open");
            if (*size == sizes[0])
                emit(g, "stream op=%s count=%u depth=%u size=%u\nwait 6*rto_max", op->stream_op,
                     depth, depth, *size);
            emit_drain(g);
            emit(g, "wait idle/2+2*latency+1us\nend");
        }
    }
}

#define TIMERS(name, title, timers) \
    {"limits/timers-" name, title, write_timers, .settings = "timers " timers}
#define MTU(name, mtu, ip)                                                                      \
    {"limits/mtu-" name "-ipv" ip, "The longest packets at an MTU of " mtu, write_packet_sizes, \
     .settings = "mtu " mtu "\nip " ip}

const struct sweep limit_sweeps[] = {
    TIMERS("least", "Every timer has its least value",
           "deadline=100ms idle=200ms rto_max=1ms rnr_min=10us rnr_max=10us"),
    TIMERS("greatest", "Every timer has its greatest value",
           "deadline=60s idle=3600s rto_max=3750ms ack_delay=10ms rnr_min=1s rnr_max=1s"),
    TIMERS("widest", "The timers lie as far apart as they may",
           "deadline=100ms idle=3600s rto_max=6250us ack_delay=1562us rnr_min=10us rnr_max=1s"),
    TIMERS("uneven", "No timer is a round number",
           "deadline={4300..9000}ms idle={18000001..70000000}us rto_max={40000001..260000000}ns "
           "ack_delay={1..9999}499ns rnr_min={10001..999999}ns rnr_max={1000001..90000000}ns"),
    MTU("1280", "1280", "4"),
    MTU("1280", "1280", "6"),
    MTU("1500", "1500", "6"),
    MTU("4099", "4099", "4"),
    MTU("9000", "9000", "4"),
    MTU("9000", "9000", "6"),
    MTU("65535", "65535", "4"),
    {"limits/ports-least", "The service port is 1", write_exchange,
     .settings = "host iut 192.0.2.1:1\nhost peer 192.0.2.2:65535\nhost other 192.0.2.3:1"},
    {"limits/ports-greatest", "The service port is 65535", write_exchange,
     .settings = "ip 6\nhost iut [2001:db8::1]:65535\nhost peer [2001:db8::2]:1\n"
                 "host other [2001:db8::3]:32768"},
    {"limits/grants", "Each term of a GRANT has its least and its greatest value",
     .write = write_grants},
    {"limits/rnr-counts", "Each RNR retry count is just reached, and just passed", write_rnr_counts,
     .needs = SRDLAB_CAN_QPS},
    {"limits/verdicts", "Each operation gets each of the 256 verdicts", .write = write_verdicts},
    {"limits/round-trips", "Replies take from no time to more than the deadline", write_round_trips,
     .settings = SHORT_TIMERS, .prefers_ecn = true},
    {"limits/bursts", "Each operation fills its first window, and then meets silence", write_bursts,
     .settings = "mtu 9000"},
    {0},
};
