/* A cluster's counters, as JSON. */
#include "internal.h"

json_t *device_counters_json(const struct srd_counters *counters)
{
    json_t *all = json_object();

#define ADD(counter) json_object_set_new(all, #counter, json_count(counters->counter));
    SRD_COUNTERS(ADD)
    return all;
}

static json_t *drops_by_cause(const struct fabric_counts *counts)
{
    json_t *all = json_object();

    for (enum drop_cause cause = 0; cause < DROP_CAUSES; cause++) {
        if (counts->dropped_by[cause] > 0)
            json_object_set_new(all, drop_cause_names[cause],
                                json_count(counts->dropped_by[cause]));
    }
    return all;
}

json_t *cluster_counters_json(struct cluster *cluster)
{
    const struct fabric_counts *counts = cluster->network->counts(cluster->network);
    json_t *devices = json_array();
    json_t *faults = json_array();
    bool was_used = cluster->was_used;

    for (unsigned i = 0; i < cluster->options.devices; i++) {
        const struct member *member = &cluster->members[i];

        was_used |= member->node && efa_node_was_opened(member->node);
        json_array_append_new(devices, json_pack("{so ss sb so}", "name", json_sprintf("efa_%u", i),
                                                 "address",
                                                 address_show(&cluster->network->addresses[i]).text,
                                                 "alive", member->engine != NULL, "counters",
                                                 device_counters_json(member_counters(member))));
    }
    for (unsigned i = 0; i < cluster->fault_count; i++)
        json_array_append_new(faults, json_pack("{ss so}", "rule", cluster->faults[i].text, "fired",
                                                json_count(cluster->faults[i].fired)));
    return json_pack("{si sb so s{so so so so so so} so}", "format", 1, "opened", was_used,
                     "devices", devices, "network", "packets", json_count(cluster->packets),
                     "dropped", json_count(counts->dropped), "dropped_by", drops_by_cause(counts),
                     "duplicated", json_count(counts->duplicated), "corrupted",
                     json_count(counts->corrupted), "reordered", json_count(counts->reordered),
                     "faults", faults);
}
