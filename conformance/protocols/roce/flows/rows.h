/* A RoCE connection as rows of a history. */
#ifndef ROCE_ROWS_H
#define ROCE_ROWS_H

#include "connection.h"
#include "protocols/history/history.h"

/* Its id in the history, which SRD's contexts share. */
static inline uint64_t roce_flow_id(const struct roce_metrics *metrics)
{
    return metrics->number + UINT32_MAX;
}

/* They take what the hooks `on_transmission` and `on_response` get. */
void roce_add_transmission(struct history *history, const struct roce_connection *connection,
                           const struct roce_transmission *transmission);
void roce_add_response(struct history *history, const struct roce_connection *connection,
                       const struct roce_packet *packet, uint64_t bytes);

#endif
