/* The monitor of the service profile (spec/service.md). It checks a transport by its posts,
 * deliveries and completions alone. It looks at all hosts together, and at no packet. */
#ifndef SERVICE_SERVICE_MONITOR_H
#define SERVICE_SERVICE_MONITOR_H

#include "protocols/monitor/monitor.h"

/* The log must outlive the monitor. */
struct monitor *service_monitor_new(struct check_log *log, inferred_completion_fn *complete,
                                    void *context);

#endif
