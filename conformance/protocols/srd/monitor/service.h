/* Judges a transport by its posts, deliveries and completions alone, as spec/service.md says. It
 * looks at all hosts together, and at no packet. */
#ifndef MONITOR_SERVICE_H
#define MONITOR_SERVICE_H

#include "view.h"

struct service *service_new(struct bench *bench, monitor_settle_fn *settle);
void service_free(struct service *service);

void service_feed(struct service *service, const struct event *event);

/* Messages that a sender was told had arrived, and that have not. */
uint64_t service_owed(const struct service *service);

/* No more time will be given to them. */
void service_call_in(struct service *service, uint64_t now);

#endif
