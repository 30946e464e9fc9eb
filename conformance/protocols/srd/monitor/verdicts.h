/* The host as a receiver, within one context: its floor, ACKs and RESPONSEs. */
#ifndef MONITOR_VERDICTS_H
#define MONITOR_VERDICTS_H

#include "receiver.h"

/* For inbound.slots. */
GHashTable *verdicts_new_table(void);

/* Unless the context is surely there, the packet need not be answered. */
void verdicts_on_data(struct view *view, struct inbound *context, const struct seen *data,
                      bool surely_there);

void verdicts_sent(struct view *view, const struct seen *reply);

#endif
