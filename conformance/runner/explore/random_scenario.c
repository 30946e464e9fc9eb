#include "random_scenario.h"

#include "common/prng.h"

#include <inttypes.h>
#include <srdlab/iut.h>
#include <stdbool.h>

#define PICK(generator, ...)                            \
    pick(generator, (const char *const[]){__VA_ARGS__}, \
         sizeof(const char *const[]){__VA_ARGS__} / sizeof(char *))

enum {
    MAX_RANDOM_HOSTS = 3,
    MAX_RANDOM_EVENTS = 16,
    SMALL_MESSAGE = 1000, /* fits a packet at any MTU */
};

/* Each random number is drawn in a statement of its own: C does not fix the order in which
 * arguments are evaluated, and a seed has to mean the same under every compiler. */
struct generator {
    struct prng prng;
    const struct iut_identity *iut;
    uint64_t capabilities;
    bool is_service;
    unsigned hosts;
    unsigned paths;
    unsigned from; /* the hosts of the current event */
    unsigned to;
    GString *text;
};

static unsigned random_below(struct generator *generator, unsigned limit)
{
    return (unsigned)(prng_next(&generator->prng) % limit);
}

static const char *pick(struct generator *generator, const char *const *choices, size_t count)
{
    return choices[random_below(generator, (unsigned)count)];
}

static bool can(const struct generator *generator, uint64_t capabilities)
{
    return (generator->capabilities & capabilities) == capabilities;
}

#define EMIT(generator, ...) g_string_append_printf((generator)->text, __VA_ARGS__)

static void emit_stream(struct generator *generator)
{
    bool rdma = can(generator, SRDLAB_CAN_READ | SRDLAB_CAN_WRITE | SRDLAB_CAN_IMMEDIATE) &&
                random_below(generator, 2);

    EMIT(generator, "stream on=h%u to=h%u buffers=0", generator->from, generator->to);
    EMIT(generator, " op=%s",
         rdma ? PICK(generator, "mix", "write", "write_immediate", "read") : "send");
    EMIT(generator, " count=%u", 1 + random_below(generator, rdma ? 8 : 40));
    if (generator->is_service) {
        uint64_t requested = UINT64_C(100) << random_below(generator, 8);

        EMIT(generator, " size=1 max_size=%" PRIu64,
             MIN(requested, generator->iut->max_message == SRDLAB_NONE
                                ? SMALL_MESSAGE
                                : generator->iut->max_message));
    } else {
        EMIT(generator, " size=%s", PICK(generator, "0", "8", "100"));
        EMIT(generator, " max_size=%s",
             rdma ? PICK(generator, "100", "5000") : PICK(generator, "100", "max_send"));
    }
    EMIT(generator, " depth=%s", PICK(generator, "1", "4", "32"));
    EMIT(generator, " every=%s", PICK(generator, "0", "0", "20us", "rto_max"));
    EMIT(generator, " repost=%s\n", PICK(generator, "0", "0", "200us", "rnr_max"));
}

static void emit_wait(struct generator *generator)
{
    EMIT(generator, "wait %s\n",
         PICK(generator, "5us", "30us", "200us", "2ms", "rto_max", "deadline/2", "deadline",
              "idle/2", "idle"));
}

static void emit_impairment(struct generator *generator)
{
    EMIT(generator, "netem%s", PICK(generator, "", "", " forward", " reverse"));
    if (random_below(generator, 3) == 0)
        EMIT(generator, " path %u", random_below(generator, generator->paths));
    EMIT(generator, " delay %s",
         PICK(generator, "10us", "100us 90us", "1ms 1ms", "500us reorder 30%",
              "5ms 5ms distribution pareto", "150ms 150ms"));
    EMIT(generator, "%s",
         PICK(generator, "", " loss 3%", " loss 30%", " loss gemodel 5% 15%", " loss 100%"));
    EMIT(generator, "%s", PICK(generator, "", "", " duplicate 30%", " corrupt 10%"));
    EMIT(generator, "%s\n", PICK(generator, "", "", "", " limit 3", " rate 50mbit limit 8"));
}

static void emit_dead_path(struct generator *generator)
{
    EMIT(generator, "netem%s", PICK(generator, "", " forward", " reverse"));
    EMIT(generator, " path %u loss 100%%\n", random_below(generator, generator->paths));
}

static void emit_restart(struct generator *generator)
{
    EMIT(generator, "restart on=h%u\n", generator->from);
}

static void emit_temporary_qp(struct generator *generator)
{
    EMIT(generator, "create qp on=h%u number=9 rnr_retry=%s as q\n", generator->from,
         PICK(generator, "0", "2", "7"));
    EMIT(generator, "repeat %u\n", 1 + random_below(generator, 6));
    EMIT(generator, "    post send qp=q to=h%u%s\nend\n", generator->to,
         PICK(generator, "", "", " qkey=1"));
    emit_wait(generator);
    EMIT(generator, "%sdestroy q\n", PICK(generator, "", "fail q\n"));
}

static void emit_disconnect(struct generator *generator)
{
    EMIT(generator, "connect on=h%u to=h%u\n", generator->from, generator->to);
    EMIT(generator, "disconnect on=h%u to=h%u\n", generator->from, generator->to);
}

static void emit_heal_or_path_mtu(struct generator *generator)
{
    EMIT(generator, "%s\n", PICK(generator, "heal", "heal", "pathmtu 1280"));
}

static void emit_event(struct generator *generator)
{
    static const struct {
        void (*emit)(struct generator *generator);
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
    unsigned kind = random_below(generator, G_N_ELEMENTS(events));

    generator->from = random_below(generator, generator->hosts);
    generator->to =
        (generator->from + 1 + random_below(generator, generator->hosts - 1)) % generator->hosts;
    (can(generator, events[kind].needs) ? events[kind].emit : emit_stream)(generator);
}

static void emit_setup(struct generator *generator, uint64_t seed)
{
    EMIT(generator, "title Random run %" PRIu64 "\nhosts", seed);
    for (unsigned i = 0; i < generator->hosts; i++)
        EMIT(generator, " h%u", i);
    EMIT(generator, "\npaths %u\nip %s\n", generator->paths,
         generator->iut->ipv4_only ? "4" : PICK(generator, "4", "6"));
    EMIT(generator, "mtu %s\n", PICK(generator, "1280", "1500", "4000"));
    EMIT(generator, "timers deadline=200ms idle=400ms rto_max=10ms%s\n",
         PICK(generator, "", "", " ack_delay=50us"));
    for (unsigned i = 0; i < generator->hosts; i++)
        EMIT(generator, "stream to=h%u count=0 buffers=%s\n", i, PICK(generator, "1", "4", "16"));
}

/* The first round may still meet a context that a restart took away, so only the second must
 * succeed. */
static void emit_final_checks(struct generator *generator)
{
    EMIT(generator, "heal\nexpect drained\nrepeat 2\n    mark\n");
    for (unsigned i = 0; i < generator->hosts; i++)
        EMIT(generator, "    stream on=h%u to=h%u count=2 size=16 buffers=0\n", i,
             (i + 1) % generator->hosts);
    EMIT(generator, "    expect drained\nend\nrule %s\ncheck failed = 0\n",
         generator->is_service ? "SRD-SVC-2" : "SRD-WR-10");
}

static char *take_text(struct generator *generator)
{
    char *text = g_strdup(generator->text->str);

    g_string_truncate(generator->text, 0);
    return text;
}

struct random_scenario *random_scenario_new(uint64_t seed, const struct iut_identity *iut,
                                            uint64_t capabilities, enum profile profile)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct generator generator = {.prng = {prng_mix(0, seed)},
                                  .iut = iut,
                                  .capabilities = profile == PROFILE_WIRE ? capabilities : 0,
                                  .is_service = profile == PROFILE_SERVICE,
                                  .text = text};
    struct random_scenario *scenario = g_new(struct random_scenario, 1);

    generator.hosts =
        2 + random_below(&generator, (unsigned)CLAMP(iut->max_peers, 1, MAX_RANDOM_HOSTS - 1));
    generator.paths = 1U << random_below(&generator, 4);
    emit_setup(&generator, seed);
    scenario->setup = take_text(&generator);
    scenario->events = g_ptr_array_new_with_free_func(g_free);
    for (unsigned left = 2 + random_below(&generator, MAX_RANDOM_EVENTS - 1); left > 0; left--) {
        emit_event(&generator);
        g_ptr_array_add(scenario->events, take_text(&generator));
    }
    emit_final_checks(&generator);
    scenario->final_checks = take_text(&generator);
    return scenario;
}

void random_scenario_free(struct random_scenario *scenario)
{
    g_free(scenario->setup);
    g_ptr_array_unref(scenario->events);
    g_free(scenario->final_checks);
    g_free(scenario);
}

char *random_scenario_text(const struct random_scenario *scenario, unsigned first, unsigned count)
{
    GString *text = g_string_new(scenario->setup);

    g_string_append_c(text, '\n');
    for (guint i = 0; i < scenario->events->len; i++) {
        if (i < first || i >= first + count)
            g_string_append(text, scenario->events->pdata[i]);
    }
    g_string_append_printf(text, "\n%s", scenario->final_checks);
    return g_string_free(text, false);
}
