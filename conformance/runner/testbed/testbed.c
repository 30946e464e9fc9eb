#include "testbed.h"

#include "common/text.h"
#include "protocols/srd/monitor/digest.h"
#include "real_time.h"

#include <inttypes.h>
#include <string.h>

/* How much an IUT may put out before it counts as flooding: far more than any need. */
enum {
    OUTPUTS_TO_BEGIN_WITH = 50000,
    OUTPUTS_FOR_A_PACKET_OF_WORK = 50,
    OUTPUTS_FOR_A_MILLISECOND = 20,
    OUTPUTS_OF_ANY_STACK = 1000, /* in a millisecond; some resend a whole window that often */
    SMALLEST_PIECE = 256,
    BYTES_AS_COSTLY_AS_A_CALL = 4096,
};

/* The sibling is a second device at the peer's IP address. A cable has one IP version for all. */
static struct srdlab_address address_of(const struct testbed_options *options, unsigned host)
{
    const struct real_network *network = options->network;
    bool is_ipv6 = options->scenario->ipv6 ||
                   (network && network->cable && !address_is_ipv4(&network->options.iut_address));
    bool is_sibling = !options->scenario->has_network && host == HOST_SIBLING;
    struct srdlab_address address = address_of_host(is_sibling ? HOST_PEER : host, is_ipv6);

    address.port = address_of_host(host, is_ipv6).port;
    return address;
}

void testbed_find(struct testbed *testbed, struct finding finding)
{
    const struct requirement *rule = finding.requirement;

    finding.line = testbed->line;
    testbed->has_failed |= !rule || rule->is_must;
    for (guint i = 0; i < testbed->findings->len; i++) {
        if (AT(testbed->findings, struct finding, i)->requirement == rule) {
            g_free(finding.message);
            return;
        }
    }
    if (testbed->journal)
        journal_note(testbed->journal, finding.time, "BROKEN %s: %s",
                     rule ? rule->id : "expectation", finding.message);
    g_array_append_val(testbed->findings, finding);
}

/* A host that runs out of memory may fail and forget things, but it may not lie. */
static bool binds_the_starved(const struct requirement *rule)
{
    static const char *const truthful[] = {"SRD-PKT-1", "SRD-PKT-2", "SRD-PKT-4",
                                           "SRD-ACK-2", "SRD-ACK-3", "SRD-ACK-4",
                                           "SRD-RCV-3", "SRD-WR-2",  NULL};

    return text_index(rule->id, truthful) >= 0;
}

static void on_violation(void *context, const struct violation *violation)
{
    struct testbed *testbed = context;
    const struct host *host = &testbed->hosts[violation->host];
    struct finding finding = {
        .requirement = violation->requirement,
        .host = host,
        .time = violation->time,
        .frame = violation->frame,
        .is_the_monitors = true,
    };

    if (host->has_starved && !binds_the_starved(violation->requirement))
        return;
    if (testbed->scenario->has_network)
        finding.message = g_strdup_printf("the IUT on host %s %s", host->name, violation->message);
    else
        finding.message = g_strconcat("the IUT ", violation->message, NULL);
    testbed_find(testbed, finding);
}

static void on_arrival(void *context, unsigned host, const struct srdlab_address *from,
                       uint16_t port, GBytes *data)
{
    struct testbed *testbed = context;
    struct srdlab_bytes datagram = {g_bytes_get_data(data, NULL), g_bytes_get_size(data)};

    testbed_deliver(testbed, &testbed->hosts[host], from, port, datagram);
}

static void count_output(struct testbed *testbed, struct host *host,
                         const struct srdlab_event *event);

/* Stands in for a completion, so that the rest of the runner need not know which stacks have none.
 */
static void on_settled(void *context, unsigned index, uint64_t id, uint64_t status)
{
    struct testbed *testbed = context;
    struct host *host = &testbed->hosts[index];
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);
    struct iut_output completion = {{SRDLAB_COMPLETED, .id = id, .status = status}, nothing};

    host->clock = MAX(host->clock, testbed->now);
    count_output(testbed, host, &completion.event);
    testbed->observe(testbed->observer, host, &completion);
}

static void clear_finding(void *pointer)
{
    g_free(((struct finding *)pointer)->message);
}

struct testbed *testbed_new(const struct testbed_options *options)
{
    const struct scenario *scenario = options->scenario;
    struct testbed *testbed = g_new0(struct testbed, 1);
    struct srdlab_address addresses[MAX_HOSTS];
    bool is_foreign = iut_identity(options->iuts[0])->profile == PROFILE_SERVICE;

    testbed->scenario = scenario;
    testbed->prng.state = options->seed;
    testbed->events = event_queue_new(options->observer);
    testbed->monitor = monitor_new(on_violation, testbed);
    testbed->profile = options->profile;
    if (options->profile == PROFILE_SERVICE)
        monitor_judge_service(testbed->monitor, on_settled);
    testbed->ports = key_table_new(g_free);
    testbed->journal = options->keep_journal ? journal_new(is_foreign) : NULL;
    testbed->traffic = traffic_new();
    testbed->observe = options->observe;
    testbed->observer = options->observer;
    testbed->outputs_allowed = OUTPUTS_TO_BEGIN_WITH;
    testbed->findings = g_array_new(false, false, sizeof(struct finding));
    g_array_set_clear_func(testbed->findings, clear_finding);
    for (unsigned i = 0; i < scenario->hosts; i++) {
        addresses[i] = address_of(options, i);
        testbed->hosts[i].index = i;
        testbed->hosts[i].name = names_at(scenario->names, i)->text;
        testbed->hosts[i].address = addresses[i];
        testbed->hosts[i].iut = scenario->has_network || i == HOST_IUT ? options->iuts[i] : NULL;
    }
    struct fabric_options fabric = {
        .events = testbed->events,
        .seed = prng_next(&testbed->prng),
        .paths = scenario->paths,
        .hosts = scenario->has_network ? scenario->hosts : 1, /* a lone IUT can reach itself */
        .addresses = addresses,
        .deliver = on_arrival,
        .context = testbed,
        .takes_any_port = is_foreign,
    };

    testbed->fabric = fabric_new(&fabric);
    if (options->network)
        testbed->wall = wall_new(testbed, options->network, options->makes_up);
    return testbed;
}

void testbed_free(struct testbed *testbed)
{
    event_queue_free(testbed->events);
    g_clear_pointer(&testbed->wall, wall_free);
    fabric_free(testbed->fabric);
    if (testbed->journal)
        journal_free(testbed->journal);
    monitor_free(testbed->monitor);
    traffic_free(testbed->traffic);
    g_hash_table_unref(testbed->ports);
    g_array_unref(testbed->findings);
    g_clear_error(&testbed->error);
    g_free(testbed);
}

bool testbed_work(struct testbed *testbed, uint64_t bytes)
{
    testbed->work_left -= MIN(testbed->work_left, 1 + bytes / BYTES_AS_COSTLY_AS_A_CALL);
    if (testbed->work_left == 0 && !testbed_stopped(testbed))
        fail_as(&testbed->error, ERROR_UNSUPPORTED, "it takes more work than it may");
    return !testbed_stopped(testbed);
}

uint64_t testbed_max_message(const struct testbed *testbed, const struct host *host)
{
    uint64_t declared = iut_identity(host->iut)->max_message;

    return declared != SRDLAB_NONE
               ? declared
               : wire_room(WIRE_SEND, address_udp_room(&host->address, testbed->scenario->mtu));
}

bool testbed_has_netem(const struct testbed *testbed)
{
    return testbed->wall && testbed->wall->network->router && testbed->scenario->has_network;
}

static struct event event_at(const struct testbed *testbed, const struct host *host, uint64_t time)
{
    uint64_t earliest = time_since(testbed->wall ? testbed->wall->slack : 0, time);

    return (struct event){
        .host = host->index, .sight = SIGHT_ALL, .earliest = earliest, .latest = time};
}

void testbed_tick(struct testbed *testbed)
{
    for (unsigned i = 0; i < testbed->scenario->hosts && !testbed_stopped(testbed); i++) {
        struct event tick = event_at(testbed, &testbed->hosts[i], testbed->now);

        if (testbed->hosts[i].starts > 0 && !testbed->hosts[i].is_down)
            monitor_feed(testbed->monitor, &tick);
    }
}

static void count_packet(struct testbed *testbed, const struct host *host,
                         const struct srdlab_event *sent)
{
    struct wire_packet packet;

    if (host->index == HOST_IUT) {
        testbed->counts[V_PACKETS]++;
        key_table_get(testbed->ports, NULL, sent->source_port, sizeof(struct key));
        testbed->counts[V_PORTS] = g_hash_table_size(testbed->ports);
    }
    if (!wire_decode(sent->data, &packet) && wire_is_data(packet.type)) {
        testbed->counts[V_SENT]++;
        testbed->counts[V_RESENT] += packet.f[F_ATTEMPT] > 0;
    }
}

static void count_output(struct testbed *testbed, struct host *host,
                         const struct srdlab_event *event)
{
    if (event->event == SRDLAB_COMPLETED) {
        testbed->counts[event->status == STATUS_SUCCESS ? V_SUCCEEDED : V_FAILED]++;
        host->pending--;
        traffic_on_completion(testbed->traffic, event->id, host->clock);
    } else if (event->event == SRDLAB_RECEIVED) {
        testbed->counts[V_DELIVERED] += event->status == STATUS_SUCCESS;
    } else if (event->event == SRDLAB_SENT) {
        count_packet(testbed, host, event);
    }
}

static void check_for_flood(struct testbed *testbed, const struct host *host)
{
    uint64_t rate =
        testbed->profile == PROFILE_WIRE ? OUTPUTS_FOR_A_MILLISECOND : OUTPUTS_OF_ANY_STACK;

    if (testbed_stopped(testbed) ||
        testbed->outputs <= testbed->outputs_allowed + testbed->now / MILLISECOND * rate)
        return;
    fail_as(&testbed->error, ERROR_IUT_BROKE,
            "the IUT flooded: %" PRIu64 " events by %s, far more than its work explains",
            testbed->outputs, units_show_time(testbed->now).text);
    testbed->broken = host;
}

static void forward(struct testbed *testbed, const struct host *host,
                    const struct iut_output *output)
{
    const struct srdlab_event *sent = &output->event;

    if (sent->event == SRDLAB_SENT && !testbed_has_netem(testbed) &&
        (testbed->scenario->has_network || address_equal(&sent->address, &host->address)))
        fabric_send(testbed->fabric, host->clock, host->index, (uint16_t)sent->source_port,
                    &sent->address, output->bytes);
}

void testbed_note_output(struct testbed *testbed, struct host *host,
                         const struct iut_output *output)
{
    if (testbed->wall)
        host->clock = testbed->now;
    if (host->is_down) {
        forward(testbed, host, output);
        return;
    }
    struct event event = event_at(testbed, host, host->clock);

    event.output = &output->event;
    event.frame = output->event.event == SRDLAB_SENT ? ++host->frames : 0;
    if (testbed->journal)
        journal_output(testbed->journal, host->name, host->clock, event.frame, output);
    monitor_feed(testbed->monitor, &event);
    if (!testbed_work(testbed, output->event.data.size))
        return;
    count_output(testbed, host, &output->event);
    forward(testbed, host, output);
    if (output->event.event <= SRDLAB_RECEIVED)
        testbed->observe(testbed->observer, host, output);
    if (testbed->profile == PROFILE_SERVICE)
        testbed->fingerprint =
            digest_of(&(uint64_t){testbed->fingerprint ^ host->clock}, 1, output->event.data);
    testbed->outputs++;
    check_for_flood(testbed, host);
}

static void note_call(struct testbed *testbed, struct host *host,
                      const struct srdlab_request *request, struct srdlab_reply *reply)
{
    struct event event = event_at(testbed, host, request->now);
    enum srdlab_op op = request->op;

    if (op == SRDLAB_CONFIGURE) {
        if (reply->timers.deadline == 0)
            reply->timers = iut_identity(host->iut)->timers;
        reply->capabilities = iut_identity(host->iut)->capabilities;
        reply->completions = completions_names[iut_identity(host->iut)->completions];
    }
    if (op == SRDLAB_SEND || op == SRDLAB_WRITE || op == SRDLAB_READ) {
        testbed->counts[V_POSTED]++;
        host->pending++;
        traffic_on_post(testbed->traffic, request->id, request->now);
    }
    if (op != SRDLAB_PACKET || !testbed->scenario->has_network)
        testbed->outputs_allowed +=
            OUTPUTS_FOR_A_PACKET_OF_WORK *
            (1 + (request->data.size + request->length * (op == SRDLAB_READ)) / SMALLEST_PIECE);
    event.request = request;
    event.reply = reply;
    event.frame = op == SRDLAB_PACKET ? host->frames : 0;
    monitor_feed(testbed->monitor, &event);
}

static void begin_call(struct testbed *testbed, struct host *host, struct srdlab_request *request)
{
    enum srdlab_op op = request->op;

    request->now = MAX(testbed->now, host->clock);
    host->frames += op == SRDLAB_PACKET;
    if (testbed->journal && op != SRDLAB_ADVANCE)
        journal_call(testbed->journal, host->name, op == SRDLAB_PACKET ? host->frames : 0, request);
}

bool testbed_call(struct testbed *testbed, struct host *host, struct srdlab_request *request,
                  struct srdlab_reply *reply)
{
    struct srdlab_reply unwanted;
    enum srdlab_op op = request->op;

    reply = reply ? reply : &unwanted;
    *reply = protocol_blank_reply();
    if (testbed->wall && op != SRDLAB_ADVANCE && !testbed_stopped(testbed))
        wall_catch_up(testbed);
    if (!testbed_work(testbed, request->data.size + request->length))
        return false;
    begin_call(testbed, host, request);
    testbed->calls++;
    const GArray *outputs = testbed->wall ? wall_call(testbed, host, request, reply)
                                          : iut_call(host->iut, request, reply, &testbed->error);

    if (!outputs) {
        testbed->broken = testbed->error->code == ERROR_UNSUPPORTED ? NULL : host;
        return false;
    }
    host->clock = reply->now;
    host->next = reply->next;
    host->empty_wakes = op == SRDLAB_ADVANCE && outputs->len == 0 ? host->empty_wakes + 1 : 0;
    if (op == SRDLAB_RESET)
        return true;
    if (op != SRDLAB_ADVANCE && !reply->again)
        note_call(testbed, host, request, reply);
    /* A packet that caused one of these has to reach the monitor first. */
    if (testbed->wall && outputs->len > 0)
        wall_take_packets(testbed);
    for (guint i = 0; i < outputs->len && !testbed_stopped(testbed); i++)
        testbed_note_output(testbed, host, AT(outputs, struct iut_output, i));
    return !testbed_stopped(testbed);
}

static struct srdlab_timers wished_timers(struct srdlab_timers own,
                                          const struct srdlab_timers *wish)
{
    own.deadline = wish->deadline ? wish->deadline : own.deadline;
    own.idle = wish->idle ? wish->idle : own.idle;
    own.rto_max = wish->rto_max ? wish->rto_max : own.rto_max;
    own.ack_delay = wish->ack_delay ? wish->ack_delay : own.ack_delay;
    own.rnr_min = wish->rnr_min ? wish->rnr_min : own.rnr_min;
    own.rnr_max = wish->rnr_max ? wish->rnr_max : own.rnr_max;
    return own;
}

/* On the wall clock a test takes as long as the timers, so it asks for the shortest that will do.
 */
static struct srdlab_timers timers_to_ask(const struct testbed *testbed, const struct host *host)
{
    struct srdlab_timers own = iut_identity(host->iut)->timers;

    if (!testbed->wall)
        return wished_timers(own, &testbed->scenario->timers);
    own.rto_max = own.deadline = own.idle = 0;
    return wall_timers(testbed->wall->network->options.slack,
                       wished_timers(own, &testbed->scenario->timers));
}

/* While a host is down nothing reaches it, since it could not be told which of its lives got that.
 */
static void set_down(struct testbed *testbed, struct host *host, bool is_down)
{
    host->is_down &= is_down;
    if (testbed_has_netem(testbed)) {
        queues_shut(testbed->wall->network->queues, host->index, is_down);
        wall_commit(testbed);
    }
    host->is_down = is_down;
}

static bool stop_host(struct testbed *testbed, struct host *host)
{
    struct srdlab_request reset = protocol_blank_request(SRDLAB_RESET);

    if (!testbed->wall)
        return testbed_call(testbed, host, &reset, NULL);
    set_down(testbed, host, true);
    if (testbed_call(testbed, host, &reset, NULL))
        wall_pause(testbed, testbed->wall->network->options.slack);
    return !testbed_stopped(testbed);
}

bool testbed_start(struct testbed *testbed, struct host *host)
{
    struct srdlab_request configure = protocol_blank_request(SRDLAB_CONFIGURE);
    struct srdlab_reply reply;

    configure.name = testbed->name;
    configure.address = host->address;
    configure.seed = prng_next(&testbed->prng) % SRDLAB_NEVER;
    configure.mtu = testbed->scenario->mtu;
    configure.qkey = DEFAULT_QKEY;
    configure.timers = timers_to_ask(testbed, host);
    if (host->starts > 0 && !stop_host(testbed, host))
        return false;
    host->pending = 0;
    host->has_starved = false;
    if (!testbed_call(testbed, host, &configure, &reply))
        return false;
    host->starts++;
    host->timers = reply.timers;
    host->timers.latency += testbed->wall ? testbed->wall->network->options.slack : 0;
    host->first_qp = reply.number;
    memset(host->peers, 0, sizeof host->peers);
    if (host->is_down)
        set_down(testbed, host, false);
    return true;
}

uint64_t testbed_connect(struct testbed *testbed, struct host *host, const struct host *to)
{
    struct srdlab_request connect = protocol_blank_request(SRDLAB_CONNECT);

    if (host->peers[to->index] == 0 && !testbed_stopped(testbed)) {
        connect.peer = host->peers[to->index] = ++testbed->last_handle;
        connect.address = to->address;
        testbed_call(testbed, host, &connect, NULL);
    }
    return host->peers[to->index];
}

static struct srdlab_request packet_from(const struct host *host, const struct srdlab_address *from,
                                         uint16_t port, struct srdlab_bytes datagram)
{
    struct srdlab_request packet = protocol_blank_request(SRDLAB_PACKET);

    packet.address = *from;
    packet.data = datagram;
    if (port != host->address.port)
        packet.dest_port = port;
    return packet;
}

void testbed_note_arrival(struct testbed *testbed, struct host *host,
                          const struct srdlab_address *from, uint16_t port,
                          struct srdlab_bytes datagram)
{
    struct srdlab_request packet = packet_from(host, from, port, datagram);
    struct srdlab_reply none = protocol_blank_reply();

    if (host->is_down)
        return;
    begin_call(testbed, host, &packet);
    note_call(testbed, host, &packet, &none);
}

void testbed_deliver(struct testbed *testbed, struct host *host, const struct srdlab_address *from,
                     uint16_t port, struct srdlab_bytes datagram)
{
    struct srdlab_request packet = packet_from(host, from, port, datagram);

    if (!testbed->wall)
        testbed_call(testbed, host, &packet, NULL);
    else if (wall_deliver(testbed, host, from, port, datagram))
        testbed_note_arrival(testbed, host, from, port, datagram);
}
