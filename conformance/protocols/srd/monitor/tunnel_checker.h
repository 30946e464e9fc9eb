/* Checks the messages of the IP tunnel (spec/tunnel.md) in a capture. Like the passive checker, it
 * reports only what a device's own packets prove, unless the capture is known to be complete. */
#ifndef MONITOR_TUNNEL_CHECKER_H
#define MONITOR_TUNNEL_CHECKER_H

#include "protocols/monitor/check.h"
#include "protocols/srd/flows/flow_tracker.h"

/* `complete_at` is a device of which the capture has every packet since it started, or NULL. It and
 * the log must outlive the checker. */
struct tunnel_checker *tunnel_checker_new(struct check_log *log,
                                          const struct srdlab_address *complete_at);
void tunnel_checker_free(struct tunnel_checker *tunnel);

/* Takes every packet, after flow_tracker_identify and before flow_tracker_record. */
void tunnel_checker_feed(struct tunnel_checker *tunnel, const struct observation *observation);

/* The messages so far, cut ones included. All transmissions of one PSN count as one. */
uint64_t tunnel_checker_messages(const struct tunnel_checker *tunnel);

#endif
