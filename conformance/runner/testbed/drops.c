#include "drops.h"

#include <string.h>

GHashTable *drops_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, drop_count_free);
}

static char *name_of_node(const struct scenario *scenario, struct topology_node node)
{
    if (node.tier == TIER_HOST)
        return g_strdup(names_at(scenario->names, node.index)->text);
    return g_strdup_printf("%s%u", tier_names[node.tier], node.index);
}

static char *name_of_location(const struct scenario *scenario, struct fabric_location location)
{
    const char *direction = location.direction == FABRIC_FORWARD ? "forward" : "reverse";

    if (location.part == FABRIC_EXTRA)
        return g_strdup("the added impairment");
    if (location.part == FABRIC_PATHS && scenario->topology) /* only a trace can drop there */
        return g_strdup(direction);
    if (location.part == FABRIC_PATHS)
        return g_strdup_printf("%s route %d", direction, location.index);
    return g_strdup_printf("%s %s", location.part == FABRIC_UPLINK ? "uplink" : "downlink",
                           names_at(scenario->names, (unsigned)location.index)->text);
}

/* As far as it can be, in the words with which a scenario would impair that place. */
static char *place_of(const struct scenario *scenario, const struct fabric_drop *drop)
{
    if (drop->location)
        return name_of_location(scenario, *drop->location);
    if (!drop->port) /* it was refused as it was sent */
        return g_strconcat("host ", names_at(scenario->names, drop->datagram.host)->text, NULL);
    g_autofree char *from = name_of_node(scenario, drop->port->from);
    g_autofree char *to = name_of_node(scenario, drop->port->to);

    return g_strdup_printf("port %s %s", from, to);
}

const struct drop_count *drops_add(GHashTable *drops, const struct scenario *scenario,
                                   const struct fabric_drop *drop)
{
    const char *cause = drop_cause_names[drop->cause];
    g_autofree char *place = place_of(scenario, drop);
    g_autofree char *key = g_strjoin(" ", cause, place, NULL);
    struct drop_count *count = g_hash_table_lookup(drops, key);

    if (!count) {
        count = SCHEMA_NEW(drop_count, g_strdup(cause), g_steal_pointer(&place), 0);
        g_hash_table_insert(drops, g_steal_pointer(&key), count);
    }
    count->packets++;
    return count;
}

static int largest_first(const void *first, const void *second)
{
    const struct drop_count *a = *(const struct drop_count *const *)first;
    const struct drop_count *b = *(const struct drop_count *const *)second;
    int by_place = strcmp(a->place, b->place);

    if (a->packets != b->packets)
        return a->packets > b->packets ? -1 : 1;
    return by_place ? by_place : strcmp(a->cause, b->cause);
}

GPtrArray *drops_sorted(GHashTable *drops)
{
    GPtrArray *sorted = g_ptr_array_new_with_free_func(drop_count_free);
    GHashTableIter each;
    void *value;

    for (g_hash_table_iter_init(&each, drops); g_hash_table_iter_next(&each, NULL, &value);) {
        const struct drop_count *count = value;

        g_ptr_array_add(sorted, SCHEMA_NEW(drop_count, g_strdup(count->cause),
                                           g_strdup(count->place), count->packets));
    }
    g_ptr_array_sort(sorted, largest_first);
    return sorted;
}
