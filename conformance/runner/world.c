#include "runner/world.h"

#include "base/text.h"
#include "monitor/digest.h"
#include "runner/wall.h"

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
static struct srdlab_address address_of(const struct world_options *options, unsigned host)
{
    const struct ground *ground = options->ground;
    bool is_ipv6 = options->scenario->ipv6 ||
                   (ground && ground->cable && !address_is_ipv4(&ground->options.iut_address));
    bool is_sibling = !options->scenario->has_network && host == HOST_SIBLING;
    struct srdlab_address address = address_of_host(is_sibling ? HOST_PEER : host, is_ipv6);

    address.port = address_of_host(host, is_ipv6).port;
    return address;
}

void world_find(struct world *world, struct finding finding)
{
    const struct requirement *rule = finding.requirement;

    finding.line = world->line;
    world->has_failed |= !rule || rule->is_must;
    for (guint i = 0; i < world->findings->len; i++) {
        if (AT(world->findings, struct finding, i)->requirement == rule) {
            g_free(finding.message);
            return;
        }
    }
    if (world->journal)
        journal_note(world->journal, finding.time, "BROKEN %s: %s", rule ? rule->id : "expectation",
                     finding.message);
    g_array_append_val(world->findings, finding);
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
    struct world *world = context;
    const struct host *host = &world->hosts[violation->host];
    struct finding finding = {
        .requirement = violation->requirement,
        .host = host,
        .time = violation->time,
        .frame = violation->frame,
        .is_the_monitors = true,
    };

    if (host->has_starved && !binds_the_starved(violation->requirement))
        return;
    if (world->scenario->has_network)
        finding.message = g_strdup_printf("the IUT on host %s %s", host->name, violation->message);
    else
        finding.message = g_strconcat("the IUT ", violation->message, NULL);
    world_find(world, finding);
}

static void on_arrival(void *context, unsigned host, const struct srdlab_address *from,
                       uint16_t port, GBytes *data)
{
    struct world *world = context;
    struct srdlab_bytes datagram = {g_bytes_get_data(data, NULL), g_bytes_get_size(data)};

    world_deliver(world, &world->hosts[host], from, port, datagram);
}

static void count_output(struct world *world, struct host *host, const struct srdlab_event *event);

/* Stands in for a completion, so that the rest of the runner need not know which stacks have none.
 */
static void on_settled(void *context, unsigned index, uint64_t id, uint64_t status)
{
    struct world *world = context;
    struct host *host = &world->hosts[index];
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);
    struct iut_output completion = {{SRDLAB_COMPLETED, .id = id, .status = status}, nothing};

    host->clock = MAX(host->clock, world->now);
    count_output(world, host, &completion.event);
    world->observe(world->observer, host, &completion);
}

static void clear_finding(void *pointer)
{
    g_free(((struct finding *)pointer)->message);
}

struct world *world_new(const struct world_options *options)
{
    const struct scenario *scenario = options->scenario;
    struct world *world = g_new0(struct world, 1);
    struct srdlab_address addresses[MAX_HOSTS];
    bool is_foreign = iut_identity(options->iuts[0])->profile == PROFILE_SERVICE;

    world->scenario = scenario;
    world->dice.state = options->seed;
    world->agenda = agenda_new(options->observer);
    world->monitor = monitor_new(on_violation, world);
    world->profile = options->profile;
    if (options->profile == PROFILE_SERVICE)
        monitor_judge_service(world->monitor, on_settled);
    world->ports = key_table_new(g_free);
    world->journal = options->keep_journal ? journal_new(is_foreign) : NULL;
    world->traffic = traffic_new();
    world->observe = options->observe;
    world->observer = options->observer;
    world->outputs_allowed = OUTPUTS_TO_BEGIN_WITH;
    world->findings = g_array_new(false, false, sizeof(struct finding));
    g_array_set_clear_func(world->findings, clear_finding);
    for (unsigned i = 0; i < scenario->hosts; i++) {
        addresses[i] = address_of(options, i);
        world->hosts[i].index = i;
        world->hosts[i].name = names_at(scenario->names, i)->text;
        world->hosts[i].address = addresses[i];
        world->hosts[i].iut = scenario->has_network || i == HOST_IUT ? options->iuts[i] : NULL;
    }
    struct fabric_options fabric = {
        .agenda = world->agenda,
        .seed = dice_next(&world->dice),
        .paths = scenario->paths,
        .hosts = scenario->has_network ? scenario->hosts : 1, /* a lone IUT can reach itself */
        .addresses = addresses,
        .deliver = on_arrival,
        .context = world,
        .takes_any_port = is_foreign,
    };

    world->fabric = fabric_new(&fabric);
    if (options->ground)
        world->wall = wall_new(world, options->ground, options->makes_up);
    return world;
}

void world_free(struct world *world)
{
    agenda_free(world->agenda);
    g_clear_pointer(&world->wall, wall_free);
    fabric_free(world->fabric);
    if (world->journal)
        journal_free(world->journal);
    monitor_free(world->monitor);
    traffic_free(world->traffic);
    g_hash_table_unref(world->ports);
    g_array_unref(world->findings);
    g_clear_error(&world->error);
    g_free(world);
}

bool world_work(struct world *world, uint64_t bytes)
{
    world->work_left -= MIN(world->work_left, 1 + bytes / BYTES_AS_COSTLY_AS_A_CALL);
    if (world->work_left == 0 && !world_stopped(world))
        fail_as(&world->error, ERROR_UNSUPPORTED, "it takes more work than it may");
    return !world_stopped(world);
}

uint64_t world_max_message(const struct world *world, const struct host *host)
{
    uint64_t declared = iut_identity(host->iut)->max_message;

    return declared != SRDLAB_NONE
               ? declared
               : wire_room(WIRE_SEND, address_udp_room(&host->address, world->scenario->mtu));
}

bool world_has_netem(const struct world *world)
{
    return world->wall && world->wall->ground->router && world->scenario->has_network;
}

static struct event event_at(const struct world *world, const struct host *host, uint64_t time)
{
    uint64_t earliest = time_since(world->wall ? world->wall->slack : 0, time);

    return (struct event){
        .host = host->index, .sight = SIGHT_ALL, .earliest = earliest, .latest = time};
}

void world_tick(struct world *world)
{
    for (unsigned i = 0; i < world->scenario->hosts && !world_stopped(world); i++) {
        struct event tick = event_at(world, &world->hosts[i], world->now);

        if (world->hosts[i].starts > 0 && !world->hosts[i].is_down)
            monitor_feed(world->monitor, &tick);
    }
}

static void count_packet(struct world *world, const struct host *host,
                         const struct srdlab_event *sent)
{
    struct wire_packet packet;

    if (host->index == HOST_IUT) {
        world->counts[V_PACKETS]++;
        key_table_get(world->ports, NULL, sent->source_port, sizeof(struct key));
        world->counts[V_PORTS] = g_hash_table_size(world->ports);
    }
    if (!wire_decode(sent->data, &packet) && wire_is_data(packet.type)) {
        world->counts[V_SENT]++;
        world->counts[V_RESENT] += packet.f[F_ATTEMPT] > 0;
    }
}

static void count_output(struct world *world, struct host *host, const struct srdlab_event *event)
{
    if (event->event == SRDLAB_COMPLETED) {
        world->counts[event->status == STATUS_SUCCESS ? V_SUCCEEDED : V_FAILED]++;
        host->pending--;
        traffic_on_completion(world->traffic, event->id, host->clock);
    } else if (event->event == SRDLAB_RECEIVED) {
        world->counts[V_DELIVERED] += event->status == STATUS_SUCCESS;
    } else if (event->event == SRDLAB_SENT) {
        count_packet(world, host, event);
    }
}

static void check_for_flood(struct world *world, const struct host *host)
{
    uint64_t rate =
        world->profile == PROFILE_WIRE ? OUTPUTS_FOR_A_MILLISECOND : OUTPUTS_OF_ANY_STACK;

    if (world_stopped(world) ||
        world->outputs <= world->outputs_allowed + world->now / MILLISECOND * rate)
        return;
    fail_as(&world->error, ERROR_IUT_BROKE,
            "the IUT flooded: %" PRIu64 " events by %s, far more than its work explains",
            world->outputs, units_show_time(world->now).text);
    world->broken = host;
}

static void forward(struct world *world, const struct host *host, const struct iut_output *output)
{
    const struct srdlab_event *sent = &output->event;

    if (sent->event == SRDLAB_SENT && !world_has_netem(world) &&
        (world->scenario->has_network || address_equal(&sent->address, &host->address)))
        fabric_send(world->fabric, host->clock, host->index, (uint16_t)sent->source_port,
                    &sent->address, output->bytes);
}

void world_note_output(struct world *world, struct host *host, const struct iut_output *output)
{
    if (world->wall)
        host->clock = world->now;
    if (host->is_down) {
        forward(world, host, output);
        return;
    }
    struct event event = event_at(world, host, host->clock);

    event.output = &output->event;
    event.frame = output->event.event == SRDLAB_SENT ? ++host->frames : 0;
    if (world->journal)
        journal_output(world->journal, host->name, host->clock, event.frame, output);
    monitor_feed(world->monitor, &event);
    if (!world_work(world, output->event.data.size))
        return;
    count_output(world, host, &output->event);
    forward(world, host, output);
    if (output->event.event <= SRDLAB_RECEIVED)
        world->observe(world->observer, host, output);
    if (world->profile == PROFILE_SERVICE)
        world->fingerprint =
            digest_of(&(uint64_t){world->fingerprint ^ host->clock}, 1, output->event.data);
    world->outputs++;
    check_for_flood(world, host);
}

static void note_call(struct world *world, struct host *host, const struct srdlab_request *request,
                      struct srdlab_reply *reply)
{
    struct event event = event_at(world, host, request->now);
    enum srdlab_op op = request->op;

    if (op == SRDLAB_CONFIGURE) {
        if (reply->timers.deadline == 0)
            reply->timers = iut_identity(host->iut)->timers;
        reply->capabilities = iut_identity(host->iut)->capabilities;
        reply->completions = completions_names[iut_identity(host->iut)->completions];
    }
    if (op == SRDLAB_SEND || op == SRDLAB_WRITE || op == SRDLAB_READ) {
        world->counts[V_POSTED]++;
        host->pending++;
        traffic_on_post(world->traffic, request->id, request->now);
    }
    if (op != SRDLAB_PACKET || !world->scenario->has_network)
        world->outputs_allowed +=
            OUTPUTS_FOR_A_PACKET_OF_WORK *
            (1 + (request->data.size + request->length * (op == SRDLAB_READ)) / SMALLEST_PIECE);
    event.request = request;
    event.reply = reply;
    event.frame = op == SRDLAB_PACKET ? host->frames : 0;
    monitor_feed(world->monitor, &event);
}

static void begin_call(struct world *world, struct host *host, struct srdlab_request *request)
{
    enum srdlab_op op = request->op;

    request->now = MAX(world->now, host->clock);
    host->frames += op == SRDLAB_PACKET;
    if (world->journal && op != SRDLAB_ADVANCE)
        journal_call(world->journal, host->name, op == SRDLAB_PACKET ? host->frames : 0, request);
}

bool world_call(struct world *world, struct host *host, struct srdlab_request *request,
                struct srdlab_reply *reply)
{
    struct srdlab_reply unwanted;
    enum srdlab_op op = request->op;

    reply = reply ? reply : &unwanted;
    *reply = protocol_blank_reply();
    if (world->wall && op != SRDLAB_ADVANCE && !world_stopped(world))
        wall_catch_up(world);
    if (!world_work(world, request->data.size + request->length))
        return false;
    begin_call(world, host, request);
    world->calls++;
    const GArray *outputs = world->wall ? wall_call(world, host, request, reply)
                                        : iut_call(host->iut, request, reply, &world->error);

    if (!outputs) {
        world->broken = world->error->code == ERROR_UNSUPPORTED ? NULL : host;
        return false;
    }
    host->clock = reply->now;
    host->next = reply->next;
    host->empty_wakes = op == SRDLAB_ADVANCE && outputs->len == 0 ? host->empty_wakes + 1 : 0;
    if (op == SRDLAB_RESET)
        return true;
    if (op != SRDLAB_ADVANCE && !reply->again)
        note_call(world, host, request, reply);
    /* A packet that caused one of these has to reach the monitor first. */
    if (world->wall && outputs->len > 0)
        wall_take_packets(world);
    for (guint i = 0; i < outputs->len && !world_stopped(world); i++)
        world_note_output(world, host, AT(outputs, struct iut_output, i));
    return !world_stopped(world);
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
static struct srdlab_timers timers_to_ask(const struct world *world, const struct host *host)
{
    struct srdlab_timers own = iut_identity(host->iut)->timers;

    if (!world->wall)
        return wished_timers(own, &world->scenario->timers);
    own.rto_max = own.deadline = own.idle = 0;
    return wall_timers(world->wall->ground->options.slack,
                       wished_timers(own, &world->scenario->timers));
}

/* While a host is down nothing reaches it, since it could not be told which of its lives got that.
 */
static void set_down(struct world *world, struct host *host, bool is_down)
{
    host->is_down &= is_down;
    if (world_has_netem(world)) {
        queues_shut(world->wall->ground->queues, host->index, is_down);
        wall_commit(world);
    }
    host->is_down = is_down;
}

static bool stop_host(struct world *world, struct host *host)
{
    struct srdlab_request reset = protocol_blank_request(SRDLAB_RESET);

    if (!world->wall)
        return world_call(world, host, &reset, NULL);
    set_down(world, host, true);
    if (world_call(world, host, &reset, NULL))
        wall_pause(world, world->wall->ground->options.slack);
    return !world_stopped(world);
}

bool world_start(struct world *world, struct host *host)
{
    struct srdlab_request configure = protocol_blank_request(SRDLAB_CONFIGURE);
    struct srdlab_reply reply;

    configure.name = world->name;
    configure.address = host->address;
    configure.seed = dice_next(&world->dice) % SRDLAB_NEVER;
    configure.mtu = world->scenario->mtu;
    configure.qkey = DEFAULT_QKEY;
    configure.timers = timers_to_ask(world, host);
    if (host->starts > 0 && !stop_host(world, host))
        return false;
    host->pending = 0;
    host->has_starved = false;
    if (!world_call(world, host, &configure, &reply))
        return false;
    host->starts++;
    host->timers = reply.timers;
    host->timers.latency += world->wall ? world->wall->ground->options.slack : 0;
    host->first_qp = reply.number;
    memset(host->peers, 0, sizeof host->peers);
    if (host->is_down)
        set_down(world, host, false);
    return true;
}

uint64_t world_connect(struct world *world, struct host *host, const struct host *to)
{
    struct srdlab_request connect = protocol_blank_request(SRDLAB_CONNECT);

    if (host->peers[to->index] == 0 && !world_stopped(world)) {
        connect.peer = host->peers[to->index] = ++world->last_handle;
        connect.address = to->address;
        world_call(world, host, &connect, NULL);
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

void world_note_arrival(struct world *world, struct host *host, const struct srdlab_address *from,
                        uint16_t port, struct srdlab_bytes datagram)
{
    struct srdlab_request packet = packet_from(host, from, port, datagram);
    struct srdlab_reply none = protocol_blank_reply();

    if (host->is_down)
        return;
    begin_call(world, host, &packet);
    note_call(world, host, &packet, &none);
}

void world_deliver(struct world *world, struct host *host, const struct srdlab_address *from,
                   uint16_t port, struct srdlab_bytes datagram)
{
    struct srdlab_request packet = packet_from(host, from, port, datagram);

    if (!world->wall)
        world_call(world, host, &packet, NULL);
    else if (wall_deliver(world, host, from, port, datagram))
        world_note_arrival(world, host, from, port, datagram);
}
