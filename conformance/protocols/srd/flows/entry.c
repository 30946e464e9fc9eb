#include "entry.h"

void entry_clear(struct entry *entry)
{
    g_free(entry->later);
    *entry = (struct entry){0};
}

struct transmission *entry_at(const struct entry *entry, unsigned index)
{
    return index == 0 ? (struct transmission *)&entry->first : &entry->later[index - 1];
}

struct transmission *entry_find(const struct entry *entry, uint64_t attempt)
{
    for (unsigned i = entry ? entry->count : 0; i-- > 0;) {
        if (entry_at(entry, i)->attempt == attempt)
            return entry_at(entry, i);
    }
    return NULL;
}

struct transmission *entry_get(struct entry *entry, uint64_t attempt)
{
    struct transmission *transmission = entry_find(entry, attempt);

    if (transmission)
        return transmission;
    if (entry->count > 0)
        entry->later = g_renew(struct transmission, entry->later, entry->count);
    transmission = entry_at(entry, entry->count++);
    *transmission = (struct transmission){
        .round_trip = NEVER, .copy_delay = NEVER, .attempt = (uint8_t)attempt};
    entry->last_attempt = MAX(entry->last_attempt, transmission->attempt);
    return transmission;
}

unsigned entry_losses(const struct entry *entry)
{
    return entry->verdict_frame ? entry->arrived_attempt : entry->last_attempt;
}
