#include "spray.h"

enum {
    MAX_RUN_PACKETS = 64,
    MAX_RUN_BYTES = 65536,
    BLOCK = 1024, /* data packets over which the use of ports is checked */
    LEAST_PORTS = 4,
    ADVISED_PORTS = 16,
    FAILURES_TO_LEAVE = 8,
    PROBES_ALLOWED = 8,
    MAX_IN_SILENCE = 16,
};

struct port {
    uint64_t failures; /* in a row */
    /* In this block: */
    uint64_t failures_at_start;
    uint64_t packets;
    bool had_a_success;
    bool was_failing;
};

struct block {
    uint64_t ports;
    uint64_t working_ports;
    uint64_t working_packets;
    uint64_t most_on_a_failing_port;
    unsigned busiest_failing_port;
    bool had_a_lossy_port;
};

uint64_t rate_counter_add(struct rate_counter *rate_counter, uint64_t now, uint64_t period)
{
    if (rate_counter->count == 0 || now - rate_counter->start >= period)
        *rate_counter = (struct rate_counter){.start = now};
    return ++rate_counter->count;
}

void silence_on_sent(struct host_state *host, struct silence *silence)
{
    uint64_t rto_max = host->timers.rto_max;

    if (!silence->begun)
        *silence = (struct silence){.begun = true, .since = host->checker.now};
    if (!host_must_know(host, silence->since + 2 * rto_max))
        return;
    CHECK(&host->checker, "SRD-CC-2",
          rate_counter_add(&silence->rate_counter, host->checker.now, rto_max) <= MAX_IN_SILENCE,
          "sent %" PRIu64 " packets since %s, with no reply since %s; the limit is %d in %s",
          silence->rate_counter.count, TIME(silence->rate_counter.start), TIME(silence->since),
          MAX_IN_SILENCE, TIME(rto_max));
}

void silence_on_nothing_unresolved(const struct host_state *host, struct silence *silence)
{
    if (!host_must_know(host, silence->since + 2 * host->timers.rto_max))
        *silence = (struct silence){0};
}

void spray_clear(struct spray *spray)
{
    if (spray->ports)
        g_hash_table_unref(spray->ports);
}

static struct port *port_of(struct spray *spray, uint64_t number)
{
    if (!spray->ports)
        spray->ports = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    void *key = GUINT_TO_POINTER(number); /* NOLINT(performance-no-int-to-ptr) */
    struct port *port = g_hash_table_lookup(spray->ports, key);

    if (!port) {
        port = g_new0(struct port, 1);
        g_hash_table_insert(spray->ports, key, port);
    }
    return port;
}

void spray_on_outcome(struct spray *spray, uint64_t port, bool worked)
{
    struct port *state = port_of(spray, port);

    state->failures = worked ? 0 : state->failures + 1;
    state->had_a_success |= worked;
    state->was_failing |= state->failures >= FAILURES_TO_LEAVE;
}

static void close_port_block(void *key, void *value, void *sum)
{
    struct port *port = value;
    struct block *block = sum;

    block->ports += port->packets > 0;
    if (port->had_a_success && !port->was_failing && port->packets > 0) {
        block->working_ports++;
        block->working_packets += port->packets;
    }
    block->had_a_lossy_port |= !port->had_a_success && port->failures_at_start > 0;
    if (!port->had_a_success && port->failures_at_start >= FAILURES_TO_LEAVE &&
        port->packets > block->most_on_a_failing_port) {
        block->most_on_a_failing_port = port->packets;
        block->busiest_failing_port = GPOINTER_TO_UINT(key);
    }
    *port = (struct port){.failures = port->failures, .failures_at_start = port->failures};
}

static void check_block(struct host_state *host, struct spray *spray)
{
    struct block block = {0};

    g_hash_table_foreach(spray->ports, close_port_block, &block);
    CHECK(&host->checker, "SRD-PATH-2", block.ports >= LEAST_PORTS,
          "sent %d data packets from only %" PRIu64 " ports; the minimum is %d", BLOCK, block.ports,
          LEAST_PORTS);
    if (spray->packets == BLOCK)
        CHECK(&host->checker, "SRD-PATH-3", block.ports >= ADVISED_PORTS,
              "sent its first %d data packets from only %" PRIu64 " ports; %d are advised", BLOCK,
              block.ports, ADVISED_PORTS);
    if (!block.had_a_lossy_port || block.working_ports == 0 ||
        2 * block.working_ports < block.ports)
        return;
    uint64_t mean = block.working_packets / block.working_ports;

    CHECK(&host->checker, "SRD-PATH-6",
          block.most_on_a_failing_port <= MAX(PROBES_ALLOWED, mean / 2),
          "sent %" PRIu64 " of %d data packets from port %u, which was failing, and %" PRIu64
          " from the average working port",
          block.most_on_a_failing_port, BLOCK, block.busiest_failing_port, mean);
}

void spray_on_sent(struct host_state *host, struct spray *spray, uint64_t port, uint64_t bytes)
{
    if (port != spray->run_port) {
        spray->run_port = port;
        spray->run_packets = 0;
        spray->run_bytes = 0;
    }
    spray->run_packets++;
    spray->run_bytes += bytes;
    CHECK(&host->checker, "SRD-PATH-1",
          spray->run_packets <= MAX_RUN_PACKETS && spray->run_bytes <= MAX_RUN_BYTES,
          "sent %" PRIu64 " data packets in a row, %" PRIu64 " bytes, from port %" PRIu64
          "; the limits are %d packets and %d bytes",
          spray->run_packets, spray->run_bytes, port, MAX_RUN_PACKETS, MAX_RUN_BYTES);
    port_of(spray, port)->packets++;
    if (++spray->packets % BLOCK == 0)
        check_block(host, spray);
}
