#include "statistics.h"

#include "common/address.h"
#include "common/text.h"
#include "protocols/srd/codec/wire.h"

#include <string.h>

struct post {
    struct key key; /* the WR's id */
    uint64_t time;
};

struct statistics statistics_new(void)
{
    return (struct statistics){
        .ports = key_table_new(g_free),
        .drops = drops_new(),
        .posts = key_table_new(g_free),
        .latencies = g_array_new(false, false, sizeof(uint64_t)),
    };
}

void statistics_clear(struct statistics *statistics)
{
    g_hash_table_unref(statistics->ports);
    g_hash_table_unref(statistics->drops);
    g_hash_table_unref(statistics->posts);
    g_array_unref(statistics->latencies);
}

void statistics_mark(struct statistics *statistics)
{
    memset(statistics->counts, 0, sizeof statistics->counts);
    memset(statistics->succeeded, 0, sizeof statistics->succeeded);
    g_hash_table_remove_all(statistics->ports);
    g_hash_table_remove_all(statistics->drops);
}

void statistics_count_post(struct statistics *statistics, const struct srdlab_request *request)
{
    struct post *post = key_table_get(statistics->posts, NULL, request->id, sizeof *post);

    post->time = request->now;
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

static void count_packet(struct statistics *statistics, const struct host *host,
                         const struct srdlab_event *sent)
{
    struct wire_packet packet;

    if (host->index == HOST_IUT) {
        statistics->counts[V_PACKETS]++;
        key_table_get(statistics->ports, NULL, sent->source_port, sizeof(struct key));
        statistics->counts[V_PORTS] = g_hash_table_size(statistics->ports);
    }
    if (wire_decode(sent->data, &packet))
        return;
    if (packet.type == WIRE_GRANT)
        statistics->windows[host->index] = packet.f[F_WINDOW];
    if (wire_is_data(packet.type)) {
        statistics->counts[V_SENT]++;
        statistics->counts[V_RESENT] += packet.f[F_ATTEMPT] > 0;
    }
}

void statistics_count_output(struct statistics *statistics, const struct host *host,
                             const struct srdlab_event *event)
{
    if (event->event == SRDLAB_COMPLETED)
        count_completion(statistics, host, event);
    else if (event->event == SRDLAB_RECEIVED)
        statistics->counts[V_DELIVERED] += event->status == STATUS_SUCCESS;
    else if (event->event == SRDLAB_SENT)
        count_packet(statistics, host, event);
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
