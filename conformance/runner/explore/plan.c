#include "plan.h"

#include "common/prng.h"

#include <inttypes.h>
#include <srdlab/iut.h>
#include <stdbool.h>

#define PICK(author, ...)                            \
    pick(author, (const char *const[]){__VA_ARGS__}, \
         sizeof(const char *const[]){__VA_ARGS__} / sizeof(char *))

enum {
    MOST_HOSTS = 3,
    MOST_EVENTS = 16,
    SMALL_MESSAGE = 1000, /* fits a packet at any MTU */
};

/* Each draw is a statement of its own: C leaves the order of arguments open, and a seed has to mean
 * the same under every compiler. */
struct author {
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

static unsigned roll(struct author *author, unsigned sides)
{
    return (unsigned)(prng_next(&author->prng) % sides);
}

static const char *pick(struct author *author, const char *const *choices, size_t count)
{
    return choices[roll(author, (unsigned)count)];
}

static bool can(const struct author *author, uint64_t capabilities)
{
    return (author->capabilities & capabilities) == capabilities;
}

#define SAY(author, ...) g_string_append_printf((author)->text, __VA_ARGS__)

static void say_stream(struct author *author)
{
    bool rdma =
        can(author, SRDLAB_CAN_READ | SRDLAB_CAN_WRITE | SRDLAB_CAN_IMMEDIATE) && roll(author, 2);

    SAY(author, "stream on=h%u to=h%u buffers=0", author->from, author->to);
    SAY(author, " op=%s", rdma ? PICK(author, "mix", "write", "write_immediate", "read") : "send");
    SAY(author, " count=%u", 1 + roll(author, rdma ? 8 : 40));
    if (author->is_service) {
        uint64_t wish = UINT64_C(100) << roll(author, 8);

        SAY(author, " size=1 max_size=%" PRIu64,
            MIN(wish, author->iut->max_message == SRDLAB_NONE ? SMALL_MESSAGE
                                                              : author->iut->max_message));
    } else {
        SAY(author, " size=%s", PICK(author, "0", "8", "100"));
        SAY(author, " max_size=%s",
            rdma ? PICK(author, "100", "5000") : PICK(author, "100", "max_send"));
    }
    SAY(author, " depth=%s", PICK(author, "1", "4", "32"));
    SAY(author, " every=%s", PICK(author, "0", "0", "20us", "rto_max"));
    SAY(author, " repost=%s\n", PICK(author, "0", "0", "200us", "rnr_max"));
}

static void say_wait(struct author *author)
{
    SAY(author, "wait %s\n",
        PICK(author, "5us", "30us", "200us", "2ms", "rto_max", "deadline/2", "deadline", "idle/2",
             "idle"));
}

static void say_impairment(struct author *author)
{
    SAY(author, "netem%s", PICK(author, "", "", " forward", " reverse"));
    if (roll(author, 3) == 0)
        SAY(author, " path %u", roll(author, author->paths));
    SAY(author, " delay %s",
        PICK(author, "10us", "100us 90us", "1ms 1ms", "500us reorder 30%",
             "5ms 5ms distribution pareto", "150ms 150ms"));
    SAY(author, "%s",
        PICK(author, "", " loss 3%", " loss 30%", " loss gemodel 5% 15%", " loss 100%"));
    SAY(author, "%s", PICK(author, "", "", " duplicate 30%", " corrupt 10%"));
    SAY(author, "%s\n", PICK(author, "", "", "", " limit 3", " rate 50mbit limit 8"));
}

static void say_dead_path(struct author *author)
{
    SAY(author, "netem%s", PICK(author, "", " forward", " reverse"));
    SAY(author, " path %u loss 100%%\n", roll(author, author->paths));
}

static void say_restart(struct author *author)
{
    SAY(author, "restart on=h%u\n", author->from);
}

static void say_churn(struct author *author)
{
    SAY(author, "create qp on=h%u number=9 rnr_retry=%s as q\n", author->from,
        PICK(author, "0", "2", "7"));
    SAY(author, "repeat %u\n", 1 + roll(author, 6));
    SAY(author, "    post send qp=q to=h%u%s\nend\n", author->to, PICK(author, "", "", " qkey=1"));
    say_wait(author);
    SAY(author, "%sdestroy q\n", PICK(author, "", "fail q\n"));
}

static void say_disconnect(struct author *author)
{
    SAY(author, "connect on=h%u to=h%u\n", author->from, author->to);
    SAY(author, "disconnect on=h%u to=h%u\n", author->from, author->to);
}

static void say_change(struct author *author)
{
    SAY(author, "%s\n", PICK(author, "heal", "heal", "pathmtu 1280"));
}

static void say_event(struct author *author)
{
    static const struct {
        void (*say)(struct author *author);
        uint64_t needs;
    } events[] = {
        {say_stream, 0},
        {say_stream, 0},
        {say_stream, 0},
        {say_wait, 0},
        {say_wait, 0},
        {say_wait, 0},
        {say_impairment, 0},
        {say_impairment, 0},
        {say_dead_path, 0},
        {say_restart, 0},
        {say_change, 0},
        {say_churn, SRDLAB_CAN_QPS},
        {say_disconnect, SRDLAB_CAN_AHS},
    };
    unsigned kind = roll(author, G_N_ELEMENTS(events));

    author->from = roll(author, author->hosts);
    author->to = (author->from + 1 + roll(author, author->hosts - 1)) % author->hosts;
    (can(author, events[kind].needs) ? events[kind].say : say_stream)(author);
}

static void say_opening(struct author *author, uint64_t seed)
{
    SAY(author, "title Random run %" PRIu64 "\nhosts", seed);
    for (unsigned i = 0; i < author->hosts; i++)
        SAY(author, " h%u", i);
    SAY(author, "\npaths %u\nip %s\n", author->paths,
        author->iut->ipv4_only ? "4" : PICK(author, "4", "6"));
    SAY(author, "mtu %s\n", PICK(author, "1280", "1500", "4000"));
    SAY(author, "timers deadline=200ms idle=400ms rto_max=10ms%s\n",
        PICK(author, "", "", " ack_delay=50us"));
    for (unsigned i = 0; i < author->hosts; i++)
        SAY(author, "stream to=h%u count=0 buffers=%s\n", i, PICK(author, "1", "4", "16"));
}

/* The first round may still meet a context that a restart took away, so only the second must
 * succeed. */
static void say_ending(struct author *author)
{
    SAY(author, "heal\nexpect drained\nrepeat 2\n    mark\n");
    for (unsigned i = 0; i < author->hosts; i++)
        SAY(author, "    stream on=h%u to=h%u count=2 size=16 buffers=0\n", i,
            (i + 1) % author->hosts);
    SAY(author, "    expect drained\nend\nrule %s\ncheck failed = 0\n",
        author->is_service ? "SRD-SVC-2" : "SRD-WR-10");
}

static char *take_text(struct author *author)
{
    char *text = g_strdup(author->text->str);

    g_string_truncate(author->text, 0);
    return text;
}

struct plan *plan_new(uint64_t seed, const struct iut_identity *iut, uint64_t capabilities,
                      enum profile profile)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct author author = {.prng = {prng_mix(0, seed)},
                            .iut = iut,
                            .capabilities = profile == PROFILE_WIRE ? capabilities : 0,
                            .is_service = profile == PROFILE_SERVICE,
                            .text = text};
    struct plan *plan = g_new(struct plan, 1);

    author.hosts = 2 + roll(&author, (unsigned)CLAMP(iut->max_peers, 1, MOST_HOSTS - 1));
    author.paths = 1U << roll(&author, 4);
    say_opening(&author, seed);
    plan->opening = take_text(&author);
    plan->events = g_ptr_array_new_with_free_func(g_free);
    for (unsigned left = 2 + roll(&author, MOST_EVENTS - 1); left > 0; left--) {
        say_event(&author);
        g_ptr_array_add(plan->events, take_text(&author));
    }
    say_ending(&author);
    plan->ending = take_text(&author);
    return plan;
}

void plan_free(struct plan *plan)
{
    g_free(plan->opening);
    g_ptr_array_unref(plan->events);
    g_free(plan->ending);
    g_free(plan);
}

char *plan_text(const struct plan *plan, unsigned first, unsigned count)
{
    GString *text = g_string_new(plan->opening);

    g_string_append_c(text, '\n');
    for (guint i = 0; i < plan->events->len; i++) {
        if (i < first || i >= first + count)
            g_string_append(text, plan->events->pdata[i]);
    }
    g_string_append_printf(text, "\n%s", plan->ending);
    return g_string_free(text, false);
}
