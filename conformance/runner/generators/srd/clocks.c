/* Clocks and sequence numbers pass every power of two. Both can jump, so this takes few calls. */
#include "fragments.h"

#include "common/units.h"

#define EARLIEST_CROSSING (50 * MILLISECOND)

enum {
    PSN_BITS = 62,
};

/* Every timer is running when the clock reaches that time. */
static void write_crossing(struct generator *g, unsigned long long time)
{
    begin_case(g);
    emit(g, "jump %llu*1ns-20ms\nanswer off\nanswer open to=peer\nanswer data dest_qp=77", time);
    emit(g, "answer data dest_qp=6 verdict=rnr times=12\nanswer data dest_qp=6\npost recv count=4");
    emit(g, "open\ninject send\npost send\npost send dest_qp=6\npost send to=other");
    emit(g, "at %llu*1ns-5ms\npost send dest_qp=5\nat %llu*1ns-10us\npost send", time, time);
    emit(g, "inject send as p\ninject open\nwait 1ms\npost send\ninject send like=p");
    emit(g, "wait " PAST_DEADLINE "\ninject send");
    emit_drain(g);
}

/* A context that has been unused for that long must not seem to be fresh. */
static void write_pause(struct generator *g, unsigned long long duration)
{
    begin_case(g);
    emit(g, "answer off\nanswer open\nanswer data\npost recv count=2\nopen\ninject send as p");
    emit(g, "post send\nexpect drained\njump now+%llu*1ns\ninject send like=p\npost send",
         duration);
    emit_drain(g);
}

/* Pauses come last, and stop short of the last crossing's time, so that the clock stays legal. */
static void write_clock(struct generator *g, unsigned long long unit)
{
    for (unsigned long long time = unit; time < SRDLAB_NEVER - SECOND; time *= 2) {
        if (time >= EARLIEST_CROSSING)
            write_crossing(g, time);
    }
    for (unsigned bit = 15; bit <= 32; bit++) {
        if (unit * POWER(bit) < SRDLAB_NEVER / 64)
            write_pause(g, unit * POWER(bit));
    }
}

static void write_nanoseconds(struct generator *g)
{
    write_clock(g, 1);
}

static void write_microseconds(struct generator *g)
{
    write_clock(g, MICROSECOND);
}

static void write_milliseconds(struct generator *g)
{
    write_clock(g, MILLISECOND);
}

static void write_sent_psns(struct generator *g)
{
    for (unsigned bit = 4; bit <= PSN_BITS; bit++) {
        begin_fresh_case(g, "the PSNs pass 2^%u", bit);
        emit(g, "answer open psn=%llu-{2..8} window={4|16|1024}", POWER(bit));
        emit(g, "answer data dest_qp=77 held={0|1}\npost send dest_qp=5\nrepeat 6");
        emit_operations(g, "");
        emit(g, "post send\npost send\nend\nwait 2*rto_max");
        emit_drain(g);
    }
}

static void emit_packets_around(struct generator *g)
{
    emit(g, "inject send psn=p.psn+4 floor=p.psn\ninject send psn=p.psn+2 floor=p.psn qkey=1");
    emit(g, "inject send psn=p.psn+3 floor=p.psn as later\ninject send like=p\n" SETTLE);
    emit(g, "inject send psn=p.psn+5 lag=2\ninject send like=later\n" SETTLE);
    emit(g, "inject send like=p\ninject send psn=p.psn+6 lag=0");
}

static void write_received_psns(struct generator *g)
{
    for (unsigned bit = 0; bit <= PSN_BITS; bit++) {
        unsigned long long power = POWER(bit);

        begin_fresh_case(g, "the floor passes a multiple of 2^%u, and jumps by as much", bit);
        emit(g, "post recv count=24\nopen as c\ninject send as first");
        emit(g, "inject send psn=c.psn/%llu*%llu+%llu-3 lag=0 as p", power, power, power);
        emit_packets_around(g);
        emit(g, "open as c\ninject send as first\ninject send qkey=1");
        emit(g, "inject send psn=first.psn+%llu lag=0 as p\n" SETTLE, power);
        emit(g, "inject send like=first\ninject send psn=p.psn+1 lag=1");
        emit_packets_around(g);
        emit(g, "open as c\ninject send as first\ninject send qkey=1");
        emit(g, "inject send psn=first.psn+%llu+c.window-1 lag=c.window-1 as p", power);
        emit(g, "inject send psn=first.psn+%llu lag=0\ninject send like=first", power);
    }
    begin_fresh_case(g, "the last PSNs, and PSNs that differ from them in one bit");
    emit(g, "post recv count=4\nopen\ninject send psn=0x7ffffffffffffffe lag=0\n" SETTLE);
    for (unsigned bit = 1; bit <= PSN_BITS; bit++)
        emit(g, "inject send psn=0x7fffffffffffffff-%llu lag=0", POWER(bit));
    emit(g, "inject send psn=0x7fffffffffffffff lag=1\ninject send psn=0x8000000000000000 lag=2");
}

#define CLOCK_TIMERS SHORT_TIMERS " ack_delay=100us"

const struct sweep clock_sweeps[] = {
    {"clocks/nanoseconds", "Every timer runs while the clock passes each power of two, in ns",
     write_nanoseconds, CLOCK_TIMERS, .is_whole = true},
    {"clocks/microseconds", "The same in microseconds", write_microseconds, CLOCK_TIMERS,
     .is_whole = true},
    {"clocks/milliseconds", "The same in milliseconds", write_milliseconds, CLOCK_TIMERS,
     .is_whole = true},
    {"clocks/sent-psns", "A sender's PSNs pass each power of two", .write = write_sent_psns},
    {"clocks/received-psns", "A receiver's floor passes, and jumps by, each power of two",
     .write = write_received_psns},
    {"clocks/received-psns-with-delayed-acks", "The same while the receiver holds its ACKs",
     write_received_psns, .settings = "timers ack_delay=100us", .prefers_ecn = true},
    {0},
};
