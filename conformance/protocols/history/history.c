#include "history.h"

#include "common/compare.h"
#include "common/prng.h"
#include "common/text.h"

/* A number beyond this is from a damaged packet, and a browser could not hold it exactly. */
#define LARGEST_SEQUENCE (INT64_C(1) << 48)

static void free_flow(void *pointer)
{
    struct history_flow *flow = pointer;

    g_free(flow->name);
    g_free(flow->host);
    g_array_unref(flow->window);
    g_free(flow);
}

struct history *history_new(const struct history_words *words, guint most_rows)
{
    struct history history = {
        .words = words,
        .flows = g_ptr_array_new_with_free_func(free_flow),
        .flows_by_id = g_hash_table_new(g_int64_hash, g_int64_equal),
        .rows = g_array_new(false, false, sizeof(struct history_row)),
        .most_rows = most_rows,
        .sampling = 1,
    };

    return g_memdup2(&history, sizeof history);
}

void history_free(void *pointer)
{
    struct history *history = pointer;

    g_hash_table_unref(history->flows_by_id);
    g_ptr_array_unref(history->flows);
    g_array_unref(history->rows);
    g_free(history);
}

struct history_flow *history_flow(struct history *history, uint64_t id)
{
    struct history_flow *flow = g_hash_table_lookup(history->flows_by_id, &id);

    if (flow)
        return flow;
    if (history->flows->len == HISTORY_MAX_FLOWS) {
        history->lacks_flows = true;
        return NULL;
    }
    flow = g_new0(struct history_flow, 1);
    flow->index = (uint16_t)history->flows->len;
    flow->id = id;
    flow->anchor_time = NEVER;
    flow->window = g_array_new(false, false, sizeof(struct window_sample));
    g_ptr_array_add(history->flows, flow);
    g_hash_table_insert(history->flows_by_id, &flow->id, flow);
    return flow;
}

/* By a hash, since a sender that takes its ports in turn would bias every nth number. */
static bool is_sampled(const struct history *history, const struct history_row *row)
{
    return prng_mix(row->flow, (uint64_t)row->sequence) % history->sampling == 0;
}

static void halve_sample(struct history *history)
{
    guint kept = 0;

    history->sampling *= 2;
    for (guint i = 0; i < history->rows->len; i++) {
        const struct history_row *row = AT(history->rows, struct history_row, i);

        if (is_sampled(history, row))
            *AT(history->rows, struct history_row, kept++) = *row;
    }
    g_array_set_size(history->rows, kept);
}

void history_add(struct history *history, const struct history_flow *flow, struct history_row row)
{
    row.flow = flow->index;
    row.sequence = CLAMP(row.sequence, -LARGEST_SEQUENCE, LARGEST_SEQUENCE);
    if (!is_sampled(history, &row))
        return;
    g_array_append_val(history->rows, row);
    while (history->rows->len > history->most_rows)
        halve_sample(history);
}

static int earliest_first(const void *first, const void *second)
{
    const struct history_row *a = first;
    const struct history_row *b = second;

    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return compare_numbers(a->frame, b->frame);
}

void history_sort(struct history *history)
{
    g_array_sort(history->rows, earliest_first);
}
