#include "queues.h"

#include "common/json.h"
#include "common/text.h"
#include "tool.h"

#include <inttypes.h>
#include <string.h>

#define PLAIN_PATH "delay 10us limit 1000000"

enum {
    MAX_HANDLE = 0x7FFF,
};

/* The queueing discipline of one interface. */
struct queue {
    char *wanted; /* netem's options, or NULL for no queue */
    char *applied;
    bool is_blocked;
    bool is_stale;
    unsigned handle;
    struct queue_counts counted;
};

struct queues {
    GHashTable *by_name;
    struct layout layout;
    unsigned last_handle;
    unsigned narrow_paths; /* whose MTU is not the router's */
    struct tool tool;
};

static void free_queue(void *pointer)
{
    struct queue *queue = pointer;

    g_free(queue->wanted);
    g_free(queue->applied);
    g_free(queue);
}

struct queues *queues_new(void)
{
    struct queues *queues = g_new0(struct queues, 1);

    queues->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_queue);
    return queues;
}

void queues_free(struct queues *queues)
{
    if (queues->tool.pid)
        g_free(tool_finish(&queues->tool, NULL));
    g_hash_table_unref(queues->by_name);
    g_free(queues);
}

static struct queue *queue_at(struct queues *queues, char letter, unsigned index)
{
    g_autofree char *name = g_strdup_printf("%c%u", letter, index);
    struct queue *queue = g_hash_table_lookup(queues->by_name, name);

    if (!queue) {
        queue = g_new0(struct queue, 1);
        g_hash_table_insert(queues->by_name, g_steal_pointer(&name), queue);
    }
    return queue;
}

static void set_wanted(struct queues *queues, char letter, int choice, unsigned count,
                       const char *options)
{
    for (unsigned i = 0; i < count; i++) {
        if (choice != FABRIC_EVERY && (unsigned)choice != i)
            continue;
        struct queue *queue = queue_at(queues, letter, i);

        g_free(queue->wanted);
        queue->wanted = g_strdup(options);
    }
}

static void set_wanted_at(struct queues *queues, struct fabric_location location,
                          const char *options)
{
    const struct layout *layout = &queues->layout;

    if (location.part == FABRIC_UPLINK || location.part == FABRIC_DOWNLINK)
        set_wanted(queues, location.part == FABRIC_UPLINK ? 'u' : 'h', location.index,
                   layout->hosts, options);
    if (location.part == FABRIC_EXTRA)
        set_wanted(queues, 'x', location.direction, 2, options);
    if (location.part == FABRIC_PATHS && location.direction != FABRIC_REVERSE)
        set_wanted(queues, 'f', location.index, layout->paths, options);
    if (location.part == FABRIC_PATHS && location.direction != FABRIC_FORWARD)
        set_wanted(queues, 'r', location.index, layout->paths, options);
}

void queues_set(struct queues *queues, struct fabric_location location, const struct netem *netem)
{
    set_wanted_at(queues, location, netem->for_tc);
}

void queues_heal(struct queues *queues)
{
    set_wanted_at(queues, (struct fabric_location){FABRIC_PATHS, FABRIC_EVERY, FABRIC_EVERY},
                  PLAIN_PATH);
    set_wanted_at(queues, (struct fabric_location){FABRIC_UPLINK, 0, FABRIC_EVERY}, NULL);
    set_wanted_at(queues, (struct fabric_location){FABRIC_DOWNLINK, 0, FABRIC_EVERY}, NULL);
}

static void reset_queue(void *name, void *value, void *unused)
{
    struct queue *queue = value;

    (void)name;
    (void)unused;
    g_clear_pointer(&queue->wanted, g_free);
    queue->is_blocked = false;
    queue->is_stale = true;
}

void queues_begin(struct queues *queues, const struct layout *layout, const struct netem *extra)
{
    queues->layout = *layout;
    g_hash_table_foreach(queues->by_name, reset_queue, NULL);
    if (layout->has_network)
        queues_heal(queues);
    if (layout->has_network && extra)
        queues_set(queues, (struct fabric_location){FABRIC_EXTRA, FABRIC_EVERY, FABRIC_EVERY},
                   extra);
}

void queues_block(struct queues *queues, unsigned host, bool is_blocked)
{
    queue_at(queues, 'h', host)->is_blocked = is_blocked;
}

void queues_cut(struct queues *queues, unsigned host, bool is_cut)
{
    queues_block(queues, host, is_cut);
    queue_at(queues, 'u', host)->is_blocked = is_cut;
}

/* A veth drops what is too large for its far end, by more than a VLAN tag, and no ICMP comes of
 * that. */
bool queues_set_mtu(struct queues *queues, uint64_t mtu, GError **error)
{
    g_autoptr(GString) commands = g_string_new(NULL);
    bool is_narrow = mtu < ROUTER_MTU;

    mtu = is_narrow ? MAX(mtu, SMALLEST_MTU) : ROUTER_MTU;
    for (unsigned i = 0; i < (is_narrow ? queues->layout.paths : queues->narrow_paths); i++)
        g_string_append_printf(commands,
                               "link set F%u mtu %" PRIu64 "\nlink set R%u mtu %" PRIu64 "\n", i,
                               mtu, i, mtu);
    queues->narrow_paths = is_narrow ? queues->layout.paths : 0;
    return tool_run("ip", NULL, commands->str, error);
}

static bool duplicates(const char *options)
{
    return strstr(options, "duplicate") != NULL;
}

/* A changed queue gets a new handle, because netem would otherwise keep the options that the change
 * does not name. */
bool queues_commit(struct queues *queues, GError **error)
{
    g_autoptr(GString) commands = g_string_new("qdisc show\n");
    GHashTableIter each;
    void *name;
    void *value;

    g_hash_table_iter_init(&each, queues->by_name);
    while (g_hash_table_iter_next(&each, &name, &value)) {
        struct queue *queue = value;
        const char *wanted = queue->is_blocked ? "loss 100%" : queue->wanted;
        bool changes = wanted && (queue->is_stale || g_strcmp0(wanted, queue->applied) != 0);

        /* The kernel lets no netem stand beside one that duplicates, even to replace it. */
        if (queue->applied &&
            (!wanted || (changes && (duplicates(wanted) || duplicates(queue->applied)))))
            g_string_append_printf(commands, "qdisc delete dev %s root\n", (const char *)name);
        if (changes)
            g_string_append_printf(commands, "qdisc replace dev %s root handle %x: netem %s\n",
                                   (const char *)name, queues->last_handle++ % MAX_HANDLE + 1,
                                   wanted);
        g_free(queue->applied);
        queue->applied = g_strdup(wanted);
        queue->is_stale = false;
    }
    return tool_start(&queues->tool, "tc", "-json", commands->str, error);
}

bool queues_are_busy(const struct queues *queues)
{
    return tool_is_running(&queues->tool);
}

static uint64_t member(const json_t *shown, const char *name)
{
    return (uint64_t)json_number_value(json_object_get(shown, name));
}

static void count(struct queues *queues, const json_t *shown, struct fabric_counts *counts,
                  struct queue_counts *sums)
{
    const char *name = json_string_value(json_object_get(shown, "dev"));
    const char *handle_text = json_string_value(json_object_get(shown, "handle"));
    struct queue *queue = name ? g_hash_table_lookup(queues->by_name, name) : NULL;

    if (!queue || !handle_text ||
        !text_is(json_string_value(json_object_get(shown, "kind")), "netem"))
        return;
    unsigned handle = (unsigned)g_ascii_strtoull(handle_text, NULL, 16);
    struct queue_counts before =
        queue->handle == handle ? queue->counted : (struct queue_counts){0};

    queue->handle = handle;
    queue->counted = (struct queue_counts){member(shown, "packets"), member(shown, "drops")};
    uint64_t passed = queue->counted.passed - before.passed;
    uint64_t dropped = queue->counted.dropped - before.dropped;

    if (!counts)
        return;
    counts->dropped += dropped;
    if (*name == 'f')
        counts->forward[g_ascii_strtoull(name + 1, NULL, 10)] += passed + dropped;
    sums->passed += passed;
    sums->dropped += dropped;
}

bool queues_finish(struct queues *queues, struct fabric_counts *counts, struct queue_counts *sums,
                   GError **error)
{
    g_autofree char *output = tool_finish(&queues->tool, error);
    json_error_t problem;

    if (!output)
        return false;
    /* tc's numbers, such as netem's seed, may be too large for Jansson's signed integers. */
    g_autoptr(json_t) all =
        json_loads(output, JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, &problem);

    for (size_t i = 0; i < json_array_size(all); i++)
        count(queues, json_array_get(all, i), counts, sums);
    return all || fail(error, "cannot read tc's counters: %s", problem.text);
}
