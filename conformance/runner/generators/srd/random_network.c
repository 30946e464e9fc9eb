#include "srd_sweeps.h"

#include <inttypes.h>

#define STATELESS_WORKLOAD \
    "stateless=1 op={mix|write|write|read} count={1..24} size={0|8|100} max_size={100|5000}"

enum {
    MAX_RANDOM_HOSTS = 3,
    MAX_RANDOM_EVENTS = 16,
    SMALL_MESSAGE = 1000, /* fits a packet at any MTU */
};

struct network {
    unsigned hosts;
    unsigned paths;
    unsigned from; /* the hosts of the current event */
    unsigned to;
    bool has_stateless;
};

static char *draw_workload(struct generator *g)
{
    if (g->target->profile == PROFILE_SERVICE) {
        uint64_t requested = UINT64_C(100) << random_below(g, 8);
        uint64_t most = g->target->iut->max_message;

        return g_strdup_printf("count={1..40} size=1 max_size=%" PRIu64,
                               MIN(requested, most == SRDLAB_NONE ? SMALL_MESSAGE : most));
    }
    if (can(g, SRDLAB_CAN_READ | SRDLAB_CAN_WRITE | SRDLAB_CAN_IMMEDIATE) && random_below(g, 2))
        return g_strdup("op={mix|write|write_immediate|read} count={1..8} size={0|8|100} "
                        "max_size={100|5000}");
    return g_strdup("count={1..40} size={0|8|100} max_size={100|max_send}");
}

static void emit_stream(struct generator *g, const struct network *network)
{
    g_autofree char *workload = network->has_stateless && random_below(g, 4) > 0
                                    ? g_strdup(STATELESS_WORKLOAD)
                                    : draw_workload(g);

    emit(g,
         "stream on=h%u to=h%u buffers=0 %s depth={1|4|32} every={0|0|20us|rto_max} "
         "repost={0|0|200us|rnr_max}",
         network->from, network->to, workload);
}

static void emit_wait(struct generator *g, const struct network *network)
{
    (void)network;
    emit(g, "wait {5us|30us|200us|2ms|rto_max|deadline/2|deadline|idle/2|idle}");
}

static void emit_impairment(struct generator *g, const struct network *network)
{
    emit(g,
         "netem{|| forward| reverse}{|| route %u} delay "
         "{10us|100us 90us|1ms 1ms|500us reorder 30%%|5ms 5ms distribution pareto|150ms 150ms}"
         "{| loss 3%%| loss 30%%| loss gemodel 5%% 15%%| loss 100%%}"
         "{|| duplicate 30%%| corrupt 10%%}{||| limit 3| rate 50mbit limit 8}",
         random_below(g, network->paths));
}

static void emit_dead_path(struct generator *g, const struct network *network)
{
    emit(g, "netem{| forward| reverse} route {0..%u} loss 100%%", network->paths - 1);
}

static void emit_restart(struct generator *g, const struct network *network)
{
    emit(g, "restart on=h%u", network->from);
}

static void emit_temporary_qp(struct generator *g, const struct network *network)
{
    emit(g, "create qp on=h%u number=9 rnr_retry={0|2|7} as q", network->from);
    emit(g, "repeat {1..6}\npost send qp=q to=h%u{|| qkey=1}\nend", network->to);
    emit_wait(g, network);
    emit(g, "%s\ndestroy q", random_below(g, 2) ? "fail q" : "");
}

static void emit_disconnect(struct generator *g, const struct network *network)
{
    const char *kind = network->has_stateless && random_below(g, 2) ? " stateless=1" : "";

    emit(g, "connect on=h%u to=h%u%s", network->from, network->to, kind);
    emit(g, "disconnect on=h%u to=h%u%s", network->from, network->to, kind);
}

static void emit_heal_or_path_mtu(struct generator *g, const struct network *network)
{
    (void)network;
    emit(g, "{heal|heal|pathmtu 1280}");
}

static void emit_event(struct generator *g, struct network *network)
{
    static const struct {
        void (*emit)(struct generator *g, const struct network *network);
        uint64_t needs;
    } events[] = {
        {emit_stream, 0},
        {emit_stream, 0},
        {emit_stream, 0},
        {emit_wait, 0},
        {emit_wait, 0},
        {emit_wait, 0},
        {emit_impairment, 0},
        {emit_impairment, 0},
        {emit_dead_path, 0},
        {emit_restart, 0},
        {emit_heal_or_path_mtu, 0},
        {emit_temporary_qp, SRDLAB_CAN_QPS},
        {emit_disconnect, SRDLAB_CAN_AHS},
    };
    unsigned kind = random_below(g, G_N_ELEMENTS(events));

    network->from = random_below(g, network->hosts);
    network->to = random_below(g, network->hosts - 1);
    network->to += network->to >= network->from;
    (can(g, events[kind].needs) ? events[kind].emit : emit_stream)(g, network);
}

static void emit_setup(struct generator *g, const struct network *network)
{
    emit(g, "hosts h0 h1%s\nroutes %u", network->hosts == MAX_RANDOM_HOSTS ? " h2" : "",
         network->paths);
    emit(g, "ip %s\nmtu {1280|1500|4000}", g->target->iut->ipv4_only ? "4" : "{4|6}");
    emit(g, "timers deadline=200ms idle=400ms rto_max=10ms{|| ack_delay=50us}");
    if (network->has_stateless)
        emit(g, "extensions stateless{|| ecn}");
    for (unsigned i = 0; i < network->hosts; i++)
        emit(g, "stream to=h%u count=0 buffers={1|4|16}", i);
}

/* The first round may still meet a context that a restart took away, so only the second must
 * succeed. */
static void emit_final_checks(struct generator *g, const struct network *network)
{
    emit(g, "heal\nexpect drained\nrepeat 2\nmark");
    for (unsigned i = 0; i < network->hosts; i++) {
        unsigned to = (i + 1) % network->hosts;

        emit(g, "stream on=h%u to=h%u count=2 size=16 buffers=0", i, to);
        if (network->has_stateless)
            emit(g, "stream on=h%u to=h%u count=2 size=16 op=write stateless=1", i, to);
    }
    emit(g, "expect drained\nend\nrule %s\ncheck failed = 0",
         g->target->profile == PROFILE_SERVICE ? "SRD-SVC-2" : "SRD-WR-10");
}

static void write_network(struct generator *g, bool has_stateless)
{
    struct network network = {.has_stateless = has_stateless};

    network.hosts =
        2 + random_below(g, (unsigned)CLAMP(g->target->iut->max_peers, 1, MAX_RANDOM_HOSTS - 1));
    network.paths = 1U << random_below(g, 4);
    emit_setup(g, &network);
    for (unsigned left = 2 + random_below(g, MAX_RANDOM_EVENTS - 1); left > 0; left--) {
        begin_case(g);
        emit_event(g, &network);
    }
    begin_ending(g);
    emit_final_checks(g, &network);
}

void write_random_network(struct generator *g)
{
    write_network(g, false);
}

void write_random_stateless_network(struct generator *g)
{
    write_network(g, true);
}
