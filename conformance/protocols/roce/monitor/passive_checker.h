/* Checks RoCE packets from a capture that may have been taken anywhere on their route, may lack any
 * of them, and may show them in any order. It reports only what a device's own packets prove.
 *
 * The exception is one device of which the capture is known to be complete. */
#ifndef ROCE_PASSIVE_CHECKER_H
#define ROCE_PASSIVE_CHECKER_H

#include "protocols/monitor/check.h"
#include "protocols/roce/flows/connection.h"

struct roce_checker {
    struct check_log *log;
    const struct srdlab_address *complete_at; /* or NULL */
    uint64_t latency;                         /* the longest that that device takes to react */
};

/* These two are for the hooks `on_packet` and `on_record`. */
void roce_check_packet(const struct roce_checker *passive, struct roce_connection *connection,
                       const struct roce_packet *packet);
void roce_check_record(const struct roce_checker *passive, struct roce_connection *connection,
                       uint64_t psn, const struct roce_record *record);

#endif
