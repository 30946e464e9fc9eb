#include "transport/outbound.h"

#include "support/assert.h"
#include "support/number.h"

#include <string.h>

struct srd_outbound *srd_outbound_find(const struct srd_device *device,
                                       const struct srd_address *address, uint64_t token)
{
    struct srd_outbound *recent = device->recent[token % SRD_RECENT_CONTEXTS];

    if (recent && recent->entry.number == token &&
        memcmp(&recent->peer->address, address, sizeof *address) == 0)
        return recent;
    return SRD_TABLE_FIND(&device->outbound, address, token, struct srd_outbound, entry);
}

/* The receiver heard from the context no earlier than `sent_at`, so it keeps the context for `idle`
 * from then. Retiring at half of that leaves time for the last packets (SRD-CTX-8). */
void srd_outbound_on_answer(struct srd_outbound *context, srd_time sent_at)
{
    context->has_verdict = true;
    context->retire_at = srd_max(context->retire_at, sent_at + context->idle / 2);
}

void srd_outbound_on_drained(struct srd_outbound *context)
{
    SRD_ASSERT(context->floor == context->next_psn);
    SRD_ASSERT(context->cc.bytes_in_flight == 0);
    /* No verdict is on its way any more, so the context need not outlast retire_at. */
    if (context->timer.due > context->retire_at)
        srd_timer_set(&context->device->wheel, &context->timer, context->retire_at);
    /* A retired context is freed by its timer and not here, because the caller still uses it. */
    if (context->state == SRD_RETIRED)
        srd_timer_set(&context->device->wheel, &context->timer, 0);
}
