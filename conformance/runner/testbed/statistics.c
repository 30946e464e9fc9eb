#include "statistics.h"

#include "common/address.h"
#include "common/text.h"
#include "protocols/srd/codec/wire.h"

#include <string.h>

struct post {
    struct key key; /* the WR's id */
    uint64_t time;
};

struct context {
    struct key key; /* the receiver and the token */
    uint64_t next_psn;
};

struct statistics statistics_new(void)
{
    return (struct statistics){
        .ports = key_table_new(g_free),
        .drops = drops_new(),
        .posts = key_table_new(g_free),
        .tokens = key_table_new(g_free),
        .contexts = key_table_new(g_free),
        .latencies = g_array_new(false, false, sizeof(uint64_t)),
    };
}

void statistics_clear(struct statistics *statistics)
{
    g_hash_table_unref(statistics->ports);
    g_hash_table_unref(statistics->drops);
    g_hash_table_unref(statistics->posts);
    g_hash_table_unref(statistics->contexts);
    g_hash_table_unref(statistics->tokens);
    g_array_unref(statistics->latencies);
}

void statistics_mark(struct statistics *statistics, uint64_t now)
{
    statistics->marked_at = now;
    memset(statistics->counts, 0, sizeof statistics->counts);
    memset(statistics->succeeded, 0, sizeof statistics->succeeded);
    memset(statistics->arrivals, 0, sizeof statistics->arrivals);
    memset(statistics->lost, 0, sizeof statistics->lost);
    g_hash_table_remove_all(statistics->ports);
    g_hash_table_remove_all(statistics->drops);
}

void statistics_count_post(struct statistics *statistics, const struct srdlab_request *request)
{
    struct post *post = key_table_get(statistics->posts, NULL, request->id, sizeof *post);

    post->time = request->now;
    statistics->progress_at = request->now;
    if (request->op != SRDLAB_SEND)
        statistics->rdma_bytes_posted += MAX(request->data.size, request->length);
    statistics->counts[V_POSTED]++;
}

static void count_completion(struct statistics *statistics, const struct host *host,
                             const struct srdlab_event *completed)
{
    const struct post *post = key_table_find(statistics->posts, NULL, completed->id);

    statistics->counts[completed->status == STATUS_SUCCESS ? V_SUCCEEDED : V_FAILED]++;
    statistics->succeeded[host->index] += completed->status == STATUS_SUCCESS;
    if (!post)
        return;
    uint64_t latency = host->clock - post->time;

    g_array_append_val(statistics->latencies, latency);
    g_hash_table_remove(statistics->posts, post);
}

static void count_grant(struct statistics *statistics, const struct host *host,
                        const struct wire_packet *grant)
{
    uint64_t *count = &statistics->grants[host->index].count;

    statistics->windows[host->index] = grant->f[F_WINDOW];
    if (statistics->grants[host->index].starts != host->starts)
        *count = 0;
    statistics->grants[host->index].starts = host->starts;
    if (wire_is_stateless_handshake(grant))
        return;
    *count += !key_table_find(statistics->tokens, NULL, grant->f[F_TOKEN]);
    key_table_get(statistics->tokens, NULL, grant->f[F_TOKEN], sizeof(struct key));
    statistics->may_have_filled_a_table |= *count >= WIRE_SMALLEST_TABLE;
}

static void count_packet(struct statistics *statistics, const struct host *host,
                         const struct srdlab_event *sent)
{
    struct wire_packet packet;

    if (host->index == HOST_IUT) {
        statistics->counts[V_PACKETS]++;
        key_table_get(statistics->ports, NULL, sent->source_port, sizeof(struct key));
        statistics->counts[V_PORTS] = g_hash_table_size(statistics->ports);
    }
    if (wire_decode_with(sent->data, EXTENSIONS_KNOWN, &packet))
        return;
    if (packet.type == WIRE_GRANT)
        count_grant(statistics, host, &packet);
    if (wire_is_data(packet.type)) {
        struct context *context =
            key_table_get(statistics->contexts, &sent->address, packet.f[F_TOKEN], sizeof *context);

        /* `attempt` would not tell, since it wraps. */
        statistics->counts[V_SENT]++;
        statistics->counts[V_RESENT] += packet.f[F_PSN] < context->next_psn;
        if (packet.type != WIRE_SEND && packet.f[F_PSN] >= context->next_psn)
            statistics->rdma_bytes_sent += wire_data_size(&packet);
        context->next_psn = MAX(context->next_psn, packet.f[F_PSN] + 1);
    }
}

void statistics_count_output(struct statistics *statistics, const struct host *host,
                             const struct srdlab_event *event)
{
    if (event->event != SRDLAB_SENT)
        statistics->progress_at = host->clock;
    if (event->event == SRDLAB_COMPLETED)
        count_completion(statistics, host, event);
    else if (event->event == SRDLAB_RECEIVED)
        statistics->counts[V_DELIVERED] += event->status == STATUS_SUCCESS;
    else if (event->event == SRDLAB_SENT)
        count_packet(statistics, host, event);
    else if (event->event == SRDLAB_LOST)
        statistics->lost[host->index]++;
}

static int ascending(const void *first, const void *second)
{
    uint64_t a = *(const uint64_t *)first;
    uint64_t b = *(const uint64_t *)second;

    return (a > b) - (a < b);
}

bool statistics_latencies(const struct statistics *statistics,
                          uint64_t percentiles[LATENCY_PERCENTILES])
{
    GArray *latencies = statistics->latencies;

    if (latencies->len == 0)
        return false;
    g_array_sort(latencies, ascending);
    for (size_t i = 0; i < LATENCY_PERCENTILES; i++)
        percentiles[i] =
            *AT(latencies, uint64_t, i * (latencies->len - 1) / (LATENCY_PERCENTILES - 1));
    return true;
}
