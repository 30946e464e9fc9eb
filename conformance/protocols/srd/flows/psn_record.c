#include "psn_record.h"

void psn_record_clear(struct psn_record *record)
{
    g_free(record->later);
    *record = (struct psn_record){0};
}

struct transmission *psn_record_transmission(const struct psn_record *record, unsigned index)
{
    return index == 0 ? (struct transmission *)&record->first : &record->later[index - 1];
}

struct transmission *psn_record_find_attempt(const struct psn_record *record, uint64_t attempt)
{
    for (unsigned i = record ? record->count : 0; i-- > 0;) {
        if (psn_record_transmission(record, i)->attempt == attempt)
            return psn_record_transmission(record, i);
    }
    return NULL;
}

struct transmission *psn_record_get_attempt(struct psn_record *record, uint64_t attempt)
{
    struct transmission *transmission = psn_record_find_attempt(record, attempt);

    if (transmission)
        return transmission;
    if (record->count > 0)
        record->later = g_renew(struct transmission, record->later, record->count);
    transmission = psn_record_transmission(record, record->count++);
    *transmission = (struct transmission){
        .round_trip = NEVER, .copy_delay = NEVER, .attempt = (uint8_t)attempt};
    record->last_attempt = MAX(record->last_attempt, transmission->attempt);
    return transmission;
}

unsigned psn_record_losses(const struct psn_record *record)
{
    return record->verdict_frame ? record->arrived_attempt : record->last_attempt;
}

bool psn_record_was_lost(const struct psn_record *record, const struct transmission *transmission)
{
    return transmission->attempt < psn_record_losses(record) && !transmission->is_answered;
}
