#include "reorder_model.h"

#include "core/reorder.h"
#include "heap.h"
#include "packets.h"
#include "support/bytes.h"
#include "support/number.h"

#include <string.h>

#define LIFETIME (4 * SRD_SECOND)
#define HALF UINT32_C(0x80000000)

enum {
    FLOWS = 8, /* Four numbers from each of two peers. */
    MOST_STEPS = 512,
    STEP_SIZE = 4,
    SETTINGS_SIZE = 6,
};

struct model_flow {
    bool is_known;
    uint32_t next;
    srd_time last_used;
    size_t last_step;
};

struct model_item {
    struct model_flow *flow; /* NULL unless it is held. */
    uint32_t sequence;
    srd_time due;
};

/* Twice the number of each released item, plus one if it was late. */
struct log {
    size_t entries[MOST_STEPS];
    size_t count;
};

static struct state {
    struct reorder reorder;
    struct reorder_item real_items[MOST_STEPS];
    struct log real;
    struct model_flow flows[FLOWS];
    struct model_item items[MOST_STEPS];
    struct log model;
    size_t steps;
    uint64_t skipped;
    srd_time now;
} state;

static void note(struct log *log, ptrdiff_t item, bool is_late)
{
    log->entries[log->count++ % MOST_STEPS] = 2 * (size_t)item + is_late;
}

static void on_release(void *context, struct reorder_item *item, bool is_late)
{
    note(context, item - state.real_items, is_late);
}

/* The held item that is next in that flow, or the oldest of all for NULL. */
static struct model_item *first_held(const struct model_flow *flow)
{
    struct model_item *first = NULL;

    for (struct model_item *item = state.items; item < state.items + state.steps; item++) {
        if (!flow && item->flow)
            return item;
        if (flow && item->flow == flow &&
            (!first || item->sequence - flow->next < first->sequence - flow->next))
            first = item;
    }
    return first;
}

static void skip_to(struct model_flow *flow, uint32_t sequence)
{
    state.skipped += sequence - flow->next;
    flow->next = sequence;
}

static void deliver(struct model_item *item)
{
    skip_to(item->flow, item->sequence);
    item->flow->next++;
    item->flow = NULL;
    note(&state.model, item - state.items, false);
}

/* Gives up the numbers before `floor`, and delivers what then waits for nothing. */
static void give_up(struct model_flow *flow, uint32_t floor)
{
    for (;;) {
        struct model_item *first = first_held(flow);
        uint32_t gap = floor - flow->next < HALF ? floor - flow->next : 0;

        if (!first || first->sequence - flow->next > gap) {
            skip_to(flow, flow->next + gap);
            return;
        }
        floor = first->sequence - flow->next == gap ? first->sequence : floor;
        deliver(first);
    }
}

static struct model_flow *least_recent(size_t *count)
{
    struct model_flow *least = NULL;

    *count = 0;
    for (struct model_flow *flow = state.flows; flow < state.flows + FLOWS; flow++) {
        *count += flow->is_known;
        if (flow->is_known && (!least || flow->last_step < least->last_step))
            least = flow;
    }
    return least;
}

static void forget(struct model_flow *flow)
{
    for (struct model_item *item; (item = first_held(flow));)
        deliver(item);
    flow->is_known = false;
}

static void model_add(struct model_flow *flow, const struct message *message, srd_time due)
{
    struct model_item *added = &state.items[state.steps - 1];
    size_t count;
    struct model_flow *least = least_recent(&count);

    if (!flow->is_known && count == state.reorder.config.max_flows)
        forget(least);
    *flow =
        (struct model_flow){true, flow->is_known ? flow->next : message->sequence - message->lag,
                            state.now, state.steps};
    bool is_late = message->sequence - flow->next >= HALF;
    bool is_double = false;
    size_t held = 0;

    for (const struct model_item *item = state.items; item < added; item++) {
        is_double |= item->flow == flow && item->sequence == message->sequence;
        due = item->flow ? srd_max(due, item->due) : due;
    }
    if (is_late || is_double)
        note(&state.model, added - state.items, true);
    else
        *added = (struct model_item){flow, message->sequence, due};
    if (!is_late)
        give_up(flow, message->sequence - message->lag);
    for (const struct model_item *item = state.items; item <= added; item++)
        held += item->flow != NULL;
    if (held > state.reorder.config.max_held)
        give_up(first_held(NULL)->flow, first_held(NULL)->sequence);
}

static void expire(srd_time now)
{
    size_t count;

    reorder_expire(&state.reorder, now);
    for (struct model_item *item; (item = first_held(NULL)) && item->due <= now;)
        give_up(item->flow, item->sequence);
    for (struct model_flow *flow;
         (flow = least_recent(&count)) && flow->last_used + LIFETIME <= now;)
        forget(flow);
}

/* A sequence number is near the awaited one, or now and then near the opposite one. */
static void arrive(const uint8_t step[STEP_SIZE], uint32_t start)
{
    struct model_flow *flow = &state.flows[step[0] % FLOWS];
    const struct srd_address peer = plan_address(true, step[0] % 2U, 1);
    uint32_t sequence = (flow->is_known ? flow->next : start) + step[1] % 16U - 3;
    const struct message message = {
        MESSAGE_ORDERED, .flow = step[0] % FLOWS / 2U,
        .sequence = sequence + (step[1] >= 250 ? HALF - 10 : 0),
        .lag = (uint16_t)(step[2] == UINT8_MAX ? UINT16_MAX : step[2] % 32)};
    const struct reorder_arrival arrival = {&peer, &message, state.now,
                                            (step[3] + 1U) * SRD_SECOND / 256};

    reorder_add(&state.reorder, &state.real_items[state.steps++], &arrival);
    model_add(flow, &message, state.now + arrival.hold);
}

static const char *difference(void)
{
    const struct model_item *oldest = first_held(NULL);

    if (state.real.count != state.model.count ||
        memcmp(state.real.entries, state.model.entries, state.model.count * sizeof(size_t)) != 0)
        return "the releases differ";
    if (state.reorder.skipped != state.skipped)
        return "the counts of skipped numbers differ";
    return reorder_deadline(&state.reorder) == (oldest ? oldest->due : SRD_NEVER)
               ? NULL
               : "the deadlines differ";
}

static const char *play(const uint8_t *steps, size_t count, uint32_t start)
{
    for (const uint8_t *step = steps; count > 0; count--, step += STEP_SIZE) {
        if (step[0] < 224) {
            arrive(step, start);
        } else {
            state.now += step[1] * (step[0] < 252 ? SRD_SECOND / 1024 : SRD_SECOND / 32);
            expire(state.now);
        }
        if (difference())
            return difference();
    }
    expire(SRD_NEVER);
    if (state.real.count != state.steps || state.reorder.flows.count > 0)
        return "something is kept for ever";
    return difference();
}

const char *reorder_model_compare(const uint8_t *script, size_t size)
{
    struct heap heap = {0};
    const struct srd_env env = heap_env(&heap);
    struct srd_pool pool;

    if (size < SETTINGS_SIZE)
        return NULL;
    const struct reorder_config config = {1U + script[0] % 12U, script[1], on_release, &state.real};

    memset(&state, 0, sizeof state);
    srd_pool_init(&pool, &env);
    reorder_init(&state.reorder, &config, &pool, 1);
    const char *problem =
        play(script + SETTINGS_SIZE, srd_min((size - SETTINGS_SIZE) / STEP_SIZE, MOST_STEPS),
             get32(script + 2));

    srd_pool_clear(&pool);
    return problem;
}
