/* Random steps of stateless RDMA, in each role. */
#include "fragments.h"

enum {
    CASES = 40,
    STEPS = 40,
};

#define PLACE "address=r.address+{0|64|64|9990|10000} rkey={r.rkey|r.rkey|r.rkey|plain.rkey|1}"

static const char new_answers[] =
    "answer off\nanswer open {||window=2|idle_ms=200|max_packet=1232}\n"
    "answer probe loss={0|50|100}\n"
    "answer data {|loss=30|loss=100|duplicate=50 jitter=300us|after=2ms|verdict=bad_qp times=2}";

static const char *const responder_steps[] = {
    ("inject stateless_write " PLACE " size={0|1|16|1000} lease={0|1us|2us|1ms|idle} as w"),
    ("inject stateless_write " PLACE " {qkey=1|cookie=c.cookie|from=sibling|expires=c.clock}"),
    "inject stateless_write {copy|like}=w",
    "inject stateless_write copy=w invert={0..575}",
    ("inject stateless_read " PLACE " extent={1|16|1000|8928} {||qkey=1|cookie=c.cookie}"),
    "inject probe {||cookie=c.cookie|from=other context=c}",
    "inject {send|write|read}",
    "open {||nonce=c.nonce} as c",
    "wait {1us|100us|1ms|rto_max|idle/2|idle|2*idle}",
    "inspect memory region=r",
    "destroy r\ncreate region size=10000 stateless=1 writable={0|1|1} as r",
};

static const char *const requester_steps[] = {
    "post write stateless=1 size={0|16|1400|5000}",
    "post write stateless=1 size={0|16|1400|5000}",
    "post read stateless=1 size={0|16|5000}",
    "post {send|write|read} stateless={0|0|1}",
    "expect stateless_write within=100us as p",
    "inject stateless_reply of=p verdict={0|0|expired|bad_rkey|77} {|||clock=0|clock=p.expires}",
    "inject clock of=p {||clock=p.expires|clock=p.expires-1|from=other}",
    "inject {reset|ack|clock|clock} of=p",
    "clock {speed=0|speed=50|speed=100|speed=100|speed=300|forward=100us|forward=deadline}",
    "wait {1us|30us|100us|1ms|rto_max|deadline/2|idle/2}",
    "wait {1us|30us|100us|1ms}",
    new_answers,
    "connect stateless=1\ndisconnect stateless=1",
};

static void write_responder(struct generator *g)
{
    for (unsigned i = 0; i < CASES; i++) {
        begin_fresh_case(g, "random requests");
        emit(g, "create region size=10000 stateless=1 as r\ncreate region size=10000 as plain");
        emit(g, "open as c\ninject stateless_write region=r offset=64 lease=1ms as w");
        for (unsigned step = 0; step < STEPS; step++)
            emit(g, "%s", responder_steps[random_below(g, G_N_ELEMENTS(responder_steps))]);
        emit(g, "inspect memory region=r\ninspect memory region=plain");
    }
}

static void write_requester(struct generator *g)
{
    for (unsigned i = 0; i < CASES; i++) {
        begin_fresh_case(g, "random WRs and replies");
        emit(g, "clock speed=100\nanswer open\nanswer data\nanswer probe");
        emit(g, "post write stateless=1\nexpect stateless_write as p");
        for (unsigned step = 0; step < STEPS; step++)
            emit(g, "%s", requester_steps[random_below(g, G_N_ELEMENTS(requester_steps))]);
        emit(g, "answer probe");
        emit_drain(g);
        emit(g, "inspect counters");
    }
}

const struct sweep stateless_sweeps[] = {
    {"stateless/responder", "Random requests, with good and bad cookies, leases and keys",
     write_responder, SHORT_TIMERS "{|| ack_delay=50us}\nextensions stateless",
     .needs = SRDLAB_CAN_STATELESS | SRDLAB_CAN_READ | SRDLAB_CAN_WRITE},
    {"stateless/requester", "Random WRs and replies, under a clock that drifts, stalls and jumps",
     write_requester, SHORT_TIMERS,
     .needs = SRDLAB_CAN_STATELESS | SRDLAB_CAN_READ | SRDLAB_CAN_WRITE | SRDLAB_CAN_AHS},
    {0},
};
