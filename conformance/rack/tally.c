/* What has happened in a rack, as JSON. */
#include "rack/inside.h"

json_t *rack_counters(const struct srd_counters *counters)
{
    json_t *all = json_object();

#define ADD(counter) json_object_set_new(all, #counter, json_count(counters->counter));
    SRD_COUNTERS(ADD)
    return all;
}

json_t *rack_tally(struct rack *rack)
{
    const struct fabric_counts *counts = fabric_counts(rack->fabric);
    json_t *devices = json_array();
    json_t *faults = json_array();

    for (unsigned i = 0; i < rack->options.devices; i++) {
        bool is_alive = slot_link(&rack->slots[i]) != NULL;

        json_array_append_new(
            devices, json_pack("{so ss sb so}", "name", json_sprintf("efa_%u", i), "address",
                               address_show(&rack->medium->as_peer[i]).text, "alive", is_alive,
                               "counters", rack_counters(&rack->slots[i].counters)));
    }
    for (unsigned i = 0; i < rack->fault_count; i++)
        json_array_append_new(faults, json_pack("{ss so}", "rule", rack->faults[i].text, "fired",
                                                json_count(rack->faults[i].fired)));
    return json_pack("{si so s{so so so so so} so}", "format", 1, "devices", devices, "network",
                     "packets", json_count(rack->packets), "dropped", json_count(counts->dropped),
                     "duplicated", json_count(counts->duplicated), "corrupted",
                     json_count(counts->corrupted), "reordered", json_count(counts->reordered),
                     "faults", faults);
}
