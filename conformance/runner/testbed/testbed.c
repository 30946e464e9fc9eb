#include "testbed.h"

#include "real_time.h"
#include "virtual_time.h"

#include <string.h>

/* An IUT may tick its way through this much virtual time, or name this many timers on its way. */
#define LONGEST_WAIT (100 * SECOND)
enum {
    MAX_TIMERS_IN_A_JUMP = 64,
};

struct host_entry {
    struct key key; /* the address */
    struct host *host;
};

/* A cable has one IP version for all. */
static struct srdlab_address address_of(const struct testbed *testbed, unsigned host)
{
    const struct real_network *network = testbed->options.network;
    bool is_ipv6 = testbed->scenario->ipv6 ||
                   (network && network->cable && !address_is_ipv4(&network->options.iut_address));

    return scenario_address(testbed->scenario, host, is_ipv6);
}

static void on_arrival(void *context, const struct fabric_datagram *arrival)
{
    struct testbed *testbed = context;
    GBytes *data = arrival->data;
    struct srdlab_bytes datagram = {g_bytes_get_data(data, NULL), g_bytes_get_size(data)};
    struct host *host = &testbed->hosts[arrival->host];
    struct srdlab_request packet =
        backend_packet(host, &arrival->peer, arrival->port, datagram, arrival->ecn);

    packet.protocol = arrival->protocol;
    if (!host->is_cut_off)
        testbed->backend->ops->deliver(testbed->backend, host, &packet);
}

static void on_drop(void *context, const struct fabric_drop *drop)
{
    const struct testbed *testbed = context;

    recorder_add_drop(testbed->recorder, drop);
}

static struct fabric *make_fabric(struct testbed *testbed)
{
    const struct fabric_location extra = {FABRIC_EXTRA, FABRIC_EVERY, FABRIC_EVERY};
    const struct scenario *scenario = testbed->scenario;
    unsigned iuts = scenario->has_network ? scenario->hosts : 1; /* a lone IUT can reach itself */
    struct srdlab_address addresses[MAX_HOSTS];

    for (unsigned i = 0; i < iuts; i++)
        addresses[i] = testbed->hosts[i].address;
    struct fabric *fabric = fabric_new(&(struct fabric_options){
        .events = testbed->clock.events,
        .seed = prng_next(&testbed->prng),
        .paths = scenario->paths,
        .hosts = iuts,
        .addresses = addresses,
        .deliver = on_arrival,
        .context = testbed,
        .takes_any_port = iut_identity(testbed->hosts[HOST_IUT].iut)->profile == PROFILE_SERVICE,
    });

    fabric_watch_drops(fabric, on_drop);
    if (scenario->topology)
        fabric_add_switches(fabric, scenario->topology, &scenario->ports);
    if (scenario->has_network && (testbed->options.netem || testbed->options.trace)) {
        fabric_set_netem(fabric, extra, testbed->options.netem);
        fabric_set_trace(fabric, extra, testbed->options.trace);
    }
    return fabric;
}

static struct backend *make_backend(struct testbed *testbed)
{
    struct backend_parts parts = {
        .scenario = testbed->scenario,
        .hosts = testbed->hosts,
        .clock = &testbed->clock,
        .status = &testbed->status,
        .recorder = testbed->recorder,
        .fabric = testbed->fabric,
    };

    if (testbed->options.network)
        return real_time_new(parts, testbed->options.network, testbed->options.widens_slack);
    return virtual_time_new(parts);
}

static void add_host(struct testbed *testbed, unsigned index, struct iut *iut)
{
    struct host *host = &testbed->hosts[index];

    host->index = index;
    host->name = names_at(testbed->scenario->names, index)->text;
    host->address = address_of(testbed, index);
    host->iut = iut;
    host->ahs = iut ? g_malloc0_n(testbed->scenario->hosts, sizeof *host->ahs) : NULL;
    struct host_entry *entry =
        key_table_get(testbed->hosts_by_address, &host->address, 0, sizeof *entry);

    entry->host = host;
}

struct host *testbed_host_at(const struct testbed *testbed, const struct srdlab_address *address)
{
    const struct host_entry *entry = key_table_find(testbed->hosts_by_address, address, 0);

    return entry ? entry->host : NULL;
}

struct testbed *testbed_new(const struct scenario *scenario, struct iut **iuts,
                            const struct testbed_options *options, recorder_observer_fn *observe,
                            void *observer)
{
    struct testbed *testbed = g_new0(struct testbed, 1);

    testbed->scenario = scenario;
    testbed->options = *options;
    testbed->prng.state = scenario->seed == NEVER ? options->seed : scenario->seed;
    testbed->hosts = g_new0(struct host, scenario->hosts);
    testbed->hosts_by_address = key_table_new(g_free);
    for (unsigned i = 0; i < scenario->hosts; i++)
        add_host(testbed, i, scenario->has_network || i == HOST_IUT ? iuts[i] : NULL);
    testbed->clock.limit = options->time_limit ? options->time_limit : SRDLAB_NEVER - 1;
    testbed->clock.events = event_queue_new(observer);
    testbed->status = status_new(options->work_limit);
    testbed->fabric = make_fabric(testbed);
    testbed->recorder = recorder_new(&(struct recorder_options){
        .scenario = scenario,
        .profile = options->profile,
        .hosts = testbed->hosts,
        .clock = &testbed->clock,
        .status = &testbed->status,
        .keeps_journal = options->keeps_journal,
        .sees_packets = !options->network || !options->network->options.is_external,
        .observe = observe,
        .observer = observer,
    });
    testbed->backend = make_backend(testbed);
    return testbed;
}

void testbed_free(struct testbed *testbed)
{
    event_queue_free(testbed->clock.events);
    testbed->backend->ops->free(testbed->backend);
    fabric_free(testbed->fabric);
    recorder_free(testbed->recorder);
    status_clear(&testbed->status);
    for (unsigned i = 0; i < testbed->scenario->hosts; i++)
        g_free(testbed->hosts[i].ahs);
    g_hash_table_unref(testbed->hosts_by_address);
    g_free(testbed->hosts);
    g_free(testbed);
}

static bool configure_host(struct testbed *testbed, struct host *host)
{
    struct backend *backend = testbed->backend;
    struct srdlab_request configure = protocol_blank_request(SRDLAB_CONFIGURE);
    struct srdlab_reply reply = protocol_blank_reply();

    configure.name = testbed->options.name;
    configure.address = host->address;
    configure.seed = prng_next(&testbed->prng) % SRDLAB_NEVER;
    configure.mtu = testbed->scenario->mtu;
    configure.qkey = DEFAULT_QKEY;
    configure.timers = testbed->scenario->timers;
    configure.extensions = testbed->scenario->extensions | testbed->options.extensions;
    host->pending = 0;
    host->has_starved = false;
    host->is_cut_off = false;
    if (!backend->ops->configure_host(backend, host, &configure, &reply))
        return false;
    if (testbed->scenario->extensions & ~reply.extensions)
        return fail_as(&testbed->status.error, ERROR_UNSUPPORTED,
                       "the IUT does not turn on the extensions that it needs");
    host->starts++;
    host->timers = reply.timers;
    host->first_qp = reply.number;
    memset(host->ahs, 0, testbed->scenario->hosts * sizeof *host->ahs);
    if (host->is_down)
        backend->ops->resume_host(backend, host);
    return true;
}

/* A stack may acknowledge a message up to its `latency` before it delivers it, and in real time it
 * may have a backlog too. A restart must not make a false report of such an acknowledgement. */
static void let_deliveries_out(struct testbed *testbed, struct host *host)
{
    struct backend *backend = testbed->backend;
    uint64_t limit = testbed->clock.now + host->timers.deadline / 2;
    uint64_t deliveries;

    host->is_cut_off = true;
    if (backend->ops->cut_off)
        backend->ops->cut_off(backend, host);
    do {
        deliveries = host->deliveries;
        testbed_wait(testbed, host->timers.latency);
        testbed_poll(testbed, host);
    } while (backend->is_real_time && host->deliveries > deliveries && testbed->clock.now < limit);
}

bool testbed_restart(struct testbed *testbed, struct host *host)
{
    if (host->starts > 0 && host->timers.latency > 0 && testbed->options.profile == PROFILE_SERVICE)
        let_deliveries_out(testbed, host);
    return (host->starts == 0 || testbed->backend->ops->stop_host(testbed->backend, host)) &&
           configure_host(testbed, host);
}

bool testbed_jump(struct testbed *testbed, uint64_t time)
{
    struct backend *backend = testbed->backend;
    struct host *host = &testbed->hosts[HOST_IUT];
    struct clock *clock = &testbed->clock;
    uint64_t start = clock->now;
    uint64_t next = virtual_time_next(backend, host);

    /* Work that is pending runs its course, however many timers that takes. */
    for (unsigned late_timers = 0;
         late_timers < MAX_TIMERS_IN_A_JUMP && next < time && !testbed_stopped(testbed);) {
        late_timers += host->pending == 0 || next > start + LONGEST_WAIT;
        testbed_run(testbed, MAX(next, clock->now + 1), NULL, NULL);
        next = virtual_time_next(backend, host);
    }
    if ((next >= time && next != SRDLAB_NONE) || time <= clock->now + LONGEST_WAIT ||
        time > clock->limit) {
        testbed_run(testbed, time, NULL, NULL);
        return false;
    }
    if (testbed->recorder->journal)
        journal_note(testbed->recorder->journal, clock->now,
                     "the IUT does not come to rest, so it is restarted after the jump");
    if (!backend->ops->stop_host(backend, host))
        return false;
    clock->now = time;
    return configure_host(testbed, host);
}

void testbed_start(struct testbed *testbed)
{
    for (unsigned i = 0; i < testbed->scenario->hosts && testbed->hosts[i].iut; i++)
        testbed_restart(testbed, &testbed->hosts[i]);
    if (testbed->backend->ops->start_clock)
        testbed->backend->ops->start_clock(testbed->backend);
}

void testbed_finish(struct testbed *testbed)
{
    struct test_status *status = &testbed->status;
    struct srdlab_request reset = protocol_blank_request(SRDLAB_RESET);
    struct srdlab_reply reply;

    for (unsigned i = 0; i < testbed->scenario->hosts && !status->dead_host; i++) {
        struct host *host = &testbed->hosts[i];
        g_autoptr(GError) error = NULL;

        reset.now = MAX(testbed->clock.now, host->clock);
        if (!host->iut || iut_call(host->iut, &reset, &reply, &error))
            continue;
        status->dead_host = host;
        g_clear_error(&status->error);
        status->error = g_steal_pointer(&error);
    }
}

bool testbed_call(struct testbed *testbed, struct host *host, struct srdlab_request *request,
                  struct srdlab_reply *reply)
{
    struct srdlab_reply unwanted;

    reply = reply ? reply : &unwanted;
    *reply = protocol_blank_reply();
    return testbed->backend->ops->call(testbed->backend, host, request, reply);
}

bool testbed_poll(struct testbed *testbed, struct host *host)
{
    struct srdlab_request poll = protocol_blank_request(SRDLAB_ADVANCE);

    poll.until = MAX(testbed->clock.now, host->clock);
    return testbed_call(testbed, host, &poll, NULL);
}

uint64_t testbed_connect(struct testbed *testbed, struct host *host, const struct host *to,
                         struct ah_choice choice)
{
    struct srdlab_request connect = protocol_blank_request(SRDLAB_CONNECT);
    uint64_t *handle = host_ah(host, to, choice);

    if (*handle == 0 && !testbed_stopped(testbed)) {
        connect.peer = ++testbed->last_handle;
        connect.address = to->address;
        connect.domain = choice.domain;
        connect.stateless = choice.is_stateless;
        if (testbed_call(testbed, host, &connect, NULL))
            *handle = connect.peer;
    }
    return *handle;
}

void testbed_deliver(struct testbed *testbed, struct host *host, const struct srdlab_address *from,
                     uint16_t port, struct srdlab_bytes datagram, enum ecn_codepoint ecn)
{
    struct srdlab_request packet = backend_packet(host, from, port, datagram, ecn);

    testbed->backend->ops->deliver(testbed->backend, host, &packet);
}

bool testbed_run(struct testbed *testbed, uint64_t until, clock_condition_fn *holds, void *context)
{
    return backend_run(testbed->backend, until, holds, context);
}

bool testbed_wait(struct testbed *testbed, uint64_t duration)
{
    testbed_run(testbed, testbed->clock.now + MIN(duration, SRDLAB_NEVER), NULL, NULL);
    return !testbed_stopped(testbed);
}

void testbed_change_network(struct testbed *testbed, const struct statement *step, uint64_t mtu)
{
    if (!testbed_stopped(testbed))
        testbed->backend->ops->change_network(testbed->backend, step, mtu);
}

void testbed_update_counts(struct testbed *testbed)
{
    if (testbed->backend->ops->update_counts)
        testbed->backend->ops->update_counts(testbed->backend);
}

uint64_t testbed_max_send(const struct testbed *testbed, const struct host *host)
{
    const struct scenario *scenario = testbed->scenario;

    return scenario->protocol->max_send(address_udp_room(&host->address, scenario->mtu));
}

uint64_t testbed_max_message(const struct testbed *testbed, const struct host *host)
{
    uint64_t declared = iut_identity(host->iut)->max_message;

    if (declared != SRDLAB_NONE)
        return MIN(declared, (uint64_t)MAX_LITERAL_SIZE);
    return testbed_max_send(testbed, host);
}
