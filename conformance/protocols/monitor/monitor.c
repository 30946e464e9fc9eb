#include "monitor.h"

void monitor_feed(struct monitor *monitor, const struct event *event)
{
    monitor->feed(monitor, event);
}

bool monitor_awaits_deliveries(const struct monitor *monitor)
{
    return monitor->awaits_deliveries && monitor->awaits_deliveries(monitor);
}

void monitor_expire_deliveries(struct monitor *monitor, uint64_t now)
{
    if (monitor->expire_deliveries)
        monitor->expire_deliveries(monitor, now);
}

void monitor_free(struct monitor *monitor)
{
    monitor->free(monitor);
}
