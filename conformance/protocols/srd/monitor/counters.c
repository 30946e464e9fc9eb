#include "counters.h"

#include "common/text.h"

void counters_add_between(struct host_state *host, enum counter counter, uint64_t least,
                          uint64_t most)
{
    struct counter_bounds *bounds = &host->counters[counter];

    bounds->least += least;
    bounds->most += most;
    bounds->changed_at = host->checker.now;
}

void counters_add(struct host_state *host, enum counter counter, uint64_t amount)
{
    counters_add_between(host, counter, amount, amount);
}

void counters_settle(struct host_state *host, enum counter counter, uint64_t amount, bool counts)
{
    counters_add_between(host, counter, counts ? amount : 0, counts ? 0 : -amount);
}

/* This waits for the host's slack, since a counter may run ahead of what it counts. */
static void check_most(void *owner, void *subject, uint64_t value)
{
    struct host_state *host = owner;
    const struct counter_bounds *bounds = subject;

    CHECK(&host->checker, "SRD-WR-12", value <= bounds->most,
          "gave the counter %s as %" PRIu64 ", and at most %" PRIu64 " can have been counted",
          counter_names[bounds - host->counters], value, bounds->most);
}

void counters_check(struct host_state *host, const char *name, uint64_t value)
{
    int counter = text_index(name, counter_names);

    /* In real time, a packet may be lost between the monitor and the host. */
    if (counter < 0 || host->slack > host->timers.latency || host->has_paused) {
        checker_cannot_check(&host->checker, "SRD-WR-12");
        return;
    }
    struct counter_bounds *bounds = &host->counters[counter];

    if (host_must_know(host, bounds->changed_at))
        CHECK(&host->checker,
              counter == RX_DROPS && value < host->malformed ? "SRD-PKT-6" : "SRD-WR-12",
              value >= bounds->least,
              "gave the counter %s as %" PRIu64 ", and at least %" PRIu64 " had to be counted",
              name, value, bounds->least);
    if (counter == RX_DROPS && host->malformed > 0)
        checker_count(&host->checker, "SRD-PKT-6", VISIBLE_PACKETS);
    host_set_deadline(host, host->checker.now, check_most, bounds, value);
}
