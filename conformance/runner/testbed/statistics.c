#include "statistics.h"

#include "common/address.h"
#include "common/compare.h"
#include "common/text.h"

#include <string.h>

struct post {
    struct key key; /* the WR's id */
    uint64_t time;
};

struct context {
    struct key key; /* the receiver and the connection */
    bool has_sent;
    uint64_t highest_psn;
};

struct statistics statistics_new(const struct protocol *protocol)
{
    return (struct statistics){
        .protocol = protocol,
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
    statistics->has_succeeded |= completed->status == STATUS_SUCCESS;
    if (!post)
        return;
    uint64_t latency = host->clock - post->time;

    g_array_append_val(statistics->latencies, latency);
    g_hash_table_remove(statistics->posts, post);
}

static void count_grant(struct statistics *statistics, const struct host *host,
                        const struct packet_summary *grant)
{
    uint64_t *count = &statistics->grants[host->index].count;

    statistics->windows[host->index] = grant->window;
    if (statistics->grants[host->index].starts != host->starts)
        *count = 0;
    statistics->grants[host->index].starts = host->starts;
    if (grant->connection == 0)
        return;
    *count += !key_table_find(statistics->tokens, NULL, grant->connection);
    key_table_get(statistics->tokens, NULL, grant->connection, sizeof(struct key));
    statistics->may_have_filled_a_table |= *count >= statistics->protocol->smallest_table;
}

/* A count of attempts in the packet would not tell a retransmission, since it wraps. */
static void count_data(struct statistics *statistics, const struct srdlab_address *to,
                       const struct packet_summary *data)
{
    struct context *context =
        key_table_get(statistics->contexts, to, data->connection, sizeof *context);
    uint64_t ahead = (data->psn - context->highest_psn) << (64 - statistics->protocol->psn_bits);

    statistics->counts[V_SENT]++;
    if (context->has_sent && (int64_t)ahead <= 0) {
        statistics->counts[V_RESENT]++;
        return;
    }
    statistics->rdma_bytes_sent += data->rdma_bytes;
    context->has_sent = true;
    context->highest_psn = data->psn;
}

static void count_packet(struct statistics *statistics, const struct host *host,
                         const struct srdlab_event *sent)
{
    const struct codec *codec = statistics->protocol->codec;
    struct wire_packet packet;

    if (host->index == HOST_IUT) {
        statistics->counts[V_PACKETS]++;
        key_table_get(statistics->ports, NULL, sent->source_port, sizeof(struct key));
        statistics->counts[V_PORTS] = g_hash_table_size(statistics->ports);
    }
    if (!codec->decode(sent->data, &packet))
        return;
    struct packet_summary summary = codec->summarise(&packet);

    if (summary.kind == SUMMARY_GRANT)
        count_grant(statistics, host, &summary);
    else if (summary.kind == SUMMARY_DATA)
        count_data(statistics, &sent->address, &summary);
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

bool statistics_latencies(const struct statistics *statistics,
                          uint64_t percentiles[LATENCY_PERCENTILES])
{
    GArray *latencies = statistics->latencies;

    if (latencies->len == 0)
        return false;
    g_array_sort(latencies, compare_numbers_at);
    for (size_t i = 0; i < LATENCY_PERCENTILES; i++)
        percentiles[i] =
            *AT(latencies, uint64_t, (latencies->len - 1) * i / (LATENCY_PERCENTILES - 1));
    return true;
}
