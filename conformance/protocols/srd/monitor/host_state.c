#include "host_state.h"

enum {
    MAX_VALUES_REMEMBERED = 1 << 16,
};

void host_set_deadline(struct host_state *host, uint64_t time, timed_event_fn *check, void *subject,
                       uint64_t detail)
{
    struct timed_event deadline = {
        .time = MAX(time + host->slack, host->checker.now),
        .run = check,
        .subject = subject,
        .detail = detail,
    };

    event_queue_add(host->deadlines, deadline);
}

bool host_must_know(const struct host_state *host, uint64_t time)
{
    return time != NEVER && host->checker.now > time + host->slack;
}

bool host_hold_fits(const struct host_state *host, uint64_t arrived_at, uint64_t hold)
{
    uint64_t held = MIN(host->checker.now - arrived_at, UINT32_MAX);
    uint64_t uncertainty = host->slack - host->timers.latency;

    return hold <= held + uncertainty && hold + host->slack >= held;
}

uint64_t host_sender_extensions(const struct host_state *host)
{
    if (host->has_stateless_ah)
        return host->extensions | EXTENSION_STATELESS;
    if (host->checker.visibility & VISIBLE_CALLS)
        return host->extensions & ~(uint64_t)EXTENSION_STATELESS;
    return host->extensions;
}

void host_should_ignore(struct host_state *host, const char *rule)
{
    host->ignored_by = rule;
    host->ignored_at = host->checker.now;
}

const char *host_rule_to_cite(const struct host_state *host, const char *rule)
{
    return host->ignored_by && !host_must_know(host, host->ignored_at) ? host->ignored_by : rule;
}

bool host_note_unique_value(struct host_state *host, uint64_t value)
{
    if (key_table_find(host->used_values, NULL, value))
        return false;
    if (g_hash_table_size(host->used_values) < MAX_VALUES_REMEMBERED)
        key_table_get(host->used_values, NULL, value, sizeof(struct key));
    return true;
}
