#include "traffic.h"

#include "common/address.h"
#include "common/text.h"

enum {
    STEPS = 50,
};

struct post {
    struct key key; /* the id */
    uint64_t time;
};

struct traffic {
    GHashTable *posts;
    GArray *latencies;
};

struct traffic *traffic_new(void)
{
    struct traffic *traffic = g_new(struct traffic, 1);

    traffic->posts = key_table_new(g_free);
    traffic->latencies = g_array_new(false, false, sizeof(uint64_t));
    return traffic;
}

void traffic_free(struct traffic *traffic)
{
    g_hash_table_unref(traffic->posts);
    g_array_unref(traffic->latencies);
    g_free(traffic);
}

void traffic_on_post(struct traffic *traffic, uint64_t id, uint64_t time)
{
    struct post *post = key_table_get(traffic->posts, NULL, id, sizeof *post);

    post->time = time;
}

void traffic_on_completion(struct traffic *traffic, uint64_t id, uint64_t time)
{
    const struct post *post = key_table_find(traffic->posts, NULL, id);

    if (!post)
        return;
    uint64_t latency = time - post->time;

    g_array_append_val(traffic->latencies, latency);
    g_hash_table_remove(traffic->posts, post);
}

static int ascending(const void *first, const void *second)
{
    uint64_t a = *(const uint64_t *)first;
    uint64_t b = *(const uint64_t *)second;

    return (a > b) - (a < b);
}

json_t *traffic_percentiles(struct traffic *traffic)
{
    GArray *latencies = traffic->latencies;
    json_t *list = json_array();

    g_array_sort(latencies, ascending);
    for (size_t step = 0; latencies->len > 0 && step <= STEPS; step++)
        json_array_append_new(list, json_integer((json_int_t)*AT(
                                        latencies, uint64_t, step * (latencies->len - 1) / STEPS)));
    return list;
}
