/* Stateless RDMA between two libsrd devices. The input posts WRs, moves each clock by itself, and
 * loses, repeats and forges packets. A forgery starts from a real packet, so its cookie and token
 * are valid unless they are what was changed. */
#include "common/address.h"
#include "protocols/srd/codec/wire.h"
#include "support/fuzz.h"
#include "support/input.h"
#include "support/loopback.h"

#include <string.h>

enum {
    QP = 1,
    WRS = 16,
    SLOT = 1 << 14, /* Each WR has so many remote bytes, so a packet's address names its WR. */
    MEMORY = WRS * SLOT,
    MAX_PACKETS = 300,
    MAX_TIMERS = 3000,
    COOKIE_IDLES = 4, /* SRD-STL-5 */
};

struct end {
    struct loopback engine;
    struct srd_pd *pd;
    struct srd_cq *cq;
    struct srd_qp *qp;
    uint32_t keys[2]; /* with and without stateless access */
};

/* The highest clock that the requester was given under a token, or when a cookie was last sent. */
struct mark {
    struct key key;
    uint64_t value;
};

static struct run {
    struct end requester;
    struct end responder;
    uint64_t settings;  /* bit 0 for ECN echo, and a bit for each host's MTU */
    GPtrArray *packets; /* all that either end sent */
    guint delivered;    /* or lost */

    GHashTable *cookies;
    uint64_t clock_sent;
    size_t blocks_at_start;
    bool has_ordinary_context; /* A forged OPEN asked for one, to which other rules apply. */
    struct wire_packet trigger;
    bool may_be_valid; /* The trigger's cookie. */

    GHashTable *clocks;
    unsigned posted;
    unsigned completed;
    struct {
        uint64_t token; /* 0 until a STATELESS_WRITE of it is sent */
        uint64_t expires;
    } leases[WRS];
} run;

static struct srdlab_bytes bytes_of(const GByteArray *packet)
{
    return (struct srdlab_bytes){packet->data, packet->len};
}

static bool read_memory(void *context, void *owner, uint64_t address, void *to, size_t size)
{
    (void)owner;
    FUZZ_CHECK(address <= MEMORY && size <= MEMORY - address, "read-outside-a-region");
    return loopback_may_copy(context) && memset(to, 1, size);
}

static bool write_memory(void *context, void *owner, uint64_t address, const void *from,
                         size_t size)
{
    const struct wire_packet *trigger = &run.trigger;

    (void)from;
    FUZZ_CHECK(address <= MEMORY && size <= MEMORY - address, "placed-outside-a-region");
    if (owner == &run.responder && trigger->type != WIRE_WRITE) {
        FUZZ_CHECK(trigger->type == WIRE_STATELESS_WRITE && run.may_be_valid,
                   "placed-without-a-cookie");
        FUZZ_CHECK(run.clock_sent < trigger->f[F_EXPIRES], "placed-after-its-lease");
        FUZZ_CHECK(trigger->f[F_RKEY] == run.responder.keys[0], "placed-without-stateless-access");
    }
    return loopback_may_copy(context);
}

static void start(struct end *end, uint8_t host, uint32_t extensions)
{
    const unsigned access = SRD_LOCAL_WRITE | SRD_REMOTE_READ | SRD_REMOTE_WRITE;
    struct srd_config *config = &end->engine.config;

    *config = (struct srd_config)SRD_CONFIG_DEFAULT;
    config->address = (struct srd_address){{[10] = 0xFF, 0xFF, 10, 0, 0, host}, SRD_DEFAULT_PORT};
    config->extensions = extensions;
    config->mtu = run.settings >> host & 1 ? 9216 : 1500;
    end->engine.prng.state += host;
    end->engine.failures[FAILING_ALLOCATIONS] = 0;
    bool has_failed =
        !loopback_open(&end->engine, read_memory, write_memory) ||
        srd_pd_create(end->engine.srd, end, &end->pd) ||
        srd_cq_create(end->engine.srd, WRS, &end->cq) ||
        srd_qp_create(end->pd, &(struct srd_qp_config){end->cq, end->cq, WRS, WRS, .number = QP},
                      &end->qp) ||
        srd_qp_start(end->qp) ||
        srd_region_register(end->pd, 0, MEMORY, access | SRD_STATELESS, &end->keys[0]) ||
        srd_region_register(end->pd, 0, MEMORY, access, &end->keys[1]);

    FUZZ_CHECK(!has_failed, "a-device-does-not-start");
}

static void stop(struct end *end)
{
    srd_device_destroy(end->engine.srd);
    FUZZ_CHECK(end->engine.blocks == 0, "memory-was-left");
}

/* Returns the size of the end's next packet, or 0 if it has none. `packet` lacks its body. */
static size_t take_output(struct end *end, struct wire_packet *packet)
{
    static struct srd_datagram datagram;

    if (!srd_device_output(end->engine.srd, end->engine.now, &datagram))
        return 0;
    FUZZ_CHECK(!wire_decode_with((struct srdlab_bytes){datagram.bytes, datagram.size},
                                 EXTENSIONS_KNOWN, packet),
               "sent-a-malformed-packet");
    if (run.packets->len < MAX_PACKETS)
        g_ptr_array_add(run.packets, g_byte_array_append(g_byte_array_new(), datagram.bytes,
                                                         (guint)datagram.size));
    return datagram.size;
}

/* The responder */

static void start_responder(void)
{
    start(&run.responder, 2, SRD_EXTENSION_STATELESS | SRD_EXTENSION_ECN);
    g_hash_table_remove_all(run.cookies);
    run.clock_sent = 0;
    run.blocks_at_start = run.responder.engine.blocks;
    run.has_ordinary_context = false;
}

static uint64_t cookie_name(const struct wire_packet *packet)
{
    return prng_mix(packet->f[F_TOKEN], packet->f[F_COOKIE]);
}

static bool has_clock(const struct wire_packet *packet)
{
    return wire_is_reply(packet->type) &&
           (wire_is_stateless(packet->type) || wire_is_stateless_handshake(packet));
}

static void note_clock_and_cookie(const struct srdlab_address *to, const struct wire_packet *reply)
{
    struct mark *sent = key_table_get(run.cookies, to, cookie_name(reply), sizeof *sent);

    FUZZ_CHECK(reply->f[F_CLOCK] >= run.clock_sent, "the-clock-went-back");
    run.clock_sent = reply->f[F_CLOCK];
    sent->value = run.responder.engine.now;
}

/* The responder is drained after each packet, so all that it sends answers that one. */
static void give_responder(const struct srdlab_address *from, struct srdlab_bytes datagram,
                           const struct wire_packet *packet)
{
    struct loopback *engine = &run.responder.engine;
    const struct mark *cookie = key_table_find(run.cookies, from, cookie_name(packet));
    uint64_t age = cookie && wire_is_request(packet->type) ? engine->now - cookie->value : NEVER;
    struct wire_packet reply;
    size_t drawn = 0;

    run.trigger = *packet;
    run.may_be_valid = age <= COOKIE_IDLES * engine->config.idle;
    run.has_ordinary_context |= packet->type == WIRE_OPEN && !wire_is_stateless_handshake(packet);
    srd_device_input(engine->srd, engine->now, from->ip, datagram.data, datagram.size);
    for (size_t size; (size = take_output(&run.responder, &reply)) > 0; drawn += size) {
        if (wire_is_request(packet->type) && reply.type == WIRE_RESET)
            FUZZ_CHECK(age >= engine->config.idle, "refused-a-fresh-cookie");
        if (wire_is_stateless(reply.type))
            FUZZ_CHECK(run.may_be_valid, "served-without-a-cookie");
        if (has_clock(&reply))
            note_clock_and_cookie(from, &reply);
    }
    if (run.has_ordinary_context)
        return;
    FUZZ_CHECK(run.may_be_valid || drawn <= datagram.size, "drew-more-than-it-sent");
    /* Its pool keeps the block of the last reply. */
    FUZZ_CHECK(engine->blocks <= run.blocks_at_start + 1, "the-responder-grew");
}

/* The requester */

static void give_requester(const struct srdlab_address *from, struct srdlab_bytes datagram,
                           const struct wire_packet *packet)
{
    struct loopback *engine = &run.requester.engine;

    if (has_clock(packet)) {
        struct mark *clock = key_table_get(run.clocks, from, packet->f[F_TOKEN], sizeof *clock);

        clock->value = MAX(clock->value, packet->f[F_CLOCK]);
    }
    srd_device_input(engine->srd, engine->now, from->ip, datagram.data, datagram.size);
}

static struct srdlab_address address_of(const struct end *end)
{
    struct srdlab_address address = {.port = end->engine.config.address.port};

    memcpy(address.ip, end->engine.config.address.ip, sizeof address.ip);
    return address;
}

/* SRD-STL-12 */
static void check_completion(const struct srd_completion *completion)
{
    enum srd_status status = completion->status;
    struct srdlab_address peer = address_of(&run.responder);
    const struct mark *clock = key_table_find(run.clocks, &peer, run.leases[completion->id].token);

    FUZZ_CHECK(++run.completed <= run.posted, "completed-twice");
    if (run.leases[completion->id].token != 0 && wire_verdict_is_known(status))
        FUZZ_CHECK(clock && clock->value >= run.leases[completion->id].expires,
                   "completed-within-a-lease");
}

static void drain_requester(void)
{
    struct wire_packet packet;
    struct srd_completion completion;

    while (take_output(&run.requester, &packet) > 0) {
        if (packet.type != WIRE_STATELESS_WRITE)
            continue;
        uint64_t id = packet.f[F_ADDRESS] / SLOT;

        FUZZ_CHECK(id < run.posted, "sent-what-was-not-posted");
        FUZZ_CHECK(run.leases[id].token == 0 || run.leases[id].token == packet.f[F_TOKEN],
                   "a-write-went-on-in-another-context");
        run.leases[id].token = packet.f[F_TOKEN];
        run.leases[id].expires = MAX(run.leases[id].expires, packet.f[F_EXPIRES]);
    }
    while (srd_cq_poll(run.requester.cq, &completion, 1) > 0)
        check_completion(&completion);
}

static void post(void)
{
    struct end *end = &run.requester;
    uint64_t choice = input_take(1);
    struct srd_sge sge = {0, (uint32_t)(input_take(2) % SLOT), end->keys[0]};
    struct srd_send_wr wr = {run.posted,
                             choice % 3,
                             &sge,
                             1,
                             .dest_qp = QP,
                             .remote_address = (uint64_t)run.posted * SLOT,
                             .rkey = run.responder.keys[choice >> 7]};

    if (run.posted < WRS &&
        srd_ah_create_stateless(end->pd, &run.responder.engine.config.address, &wr.ah) == 0)
        run.posted += srd_post_send(end->qp, &wr) == 0;
}

/* The network */

/* A stranger has another IP address. */
static void deliver(const GByteArray *datagram, bool is_from_stranger)
{
    struct wire_packet packet;

    if (wire_decode_with(bytes_of(datagram), EXTENSIONS_KNOWN, &packet))
        return; /* The target `codec` has those. */
    bool is_reply = wire_is_reply(packet.type);
    struct srdlab_address from = address_of(is_reply ? &run.responder : &run.requester);

    from.ip[14] ^= is_from_stranger;
    from.port = (uint16_t)packet.f[F_SERVICE_PORT];
    (is_reply ? give_requester : give_responder)(&from, bytes_of(datagram), &packet);
    drain_requester();
}

static void deliver_next(uint64_t count, uint64_t losses)
{
    for (; count > 0 && run.delivered < run.packets->len; count--, losses >>= 1) {
        const GByteArray *datagram = run.packets->pdata[run.delivered++];

        if (!(losses & 1))
            deliver(datagram, false);
    }
}

/* Sends an earlier packet again, with up to three fields changed. */
static void forge(void)
{
    uint64_t back = input_take(1);
    uint64_t choice = input_take(1);
    struct wire_packet packet;

    if (run.packets->len == 0)
        return;
    wire_decode_with(bytes_of(run.packets->pdata[run.packets->len - 1 - back % run.packets->len]),
                     EXTENSIONS_KNOWN, &packet);
    if (choice & 0x40) /* No mutation would find this boundary, since a clock starts anywhere. */
        packet.f[F_EXPIRES] = run.clock_sent;
    for (uint64_t left = choice % 4; left > 0; left--) {
        uint64_t how = input_take(1);
        unsigned field = (how & 0x3F) % WIRE_FIELD_END;
        uint64_t number = how & 0x40 ? -input_number() : input_number();

        packet.f[field] = (number + (how & 0x80 ? packet.f[field] : 0)) & wire_field_max(field);
    }
    if (wire_is_type(packet.f[F_TYPE]))
        packet.type = (enum wire_type)packet.f[F_TYPE];
    packet.body.size >>= choice >> 2 & 15;
    g_autoptr(GByteArray) datagram = wire_build(&packet);

    deliver(datagram, choice & 0x80);
}

static void run_one_action(void)
{
    uint64_t action = input_take(1) % 8;
    uint64_t number = action >= 3 ? input_take(1) : 0;

    if (action == 0) {
        post();
    } else if (action <= 2) {
        forge();
    } else if (action <= 4) {
        deliver_next(number, action == 4 ? input_take(1) : 0);
    } else if (action == 5) {
        srd_time step = SRD_US << (number & 31) % 27;

        run.requester.engine.now += number & 0x40 ? 0 : step;
        run.responder.engine.now += number & 0x80 ? 0 : step;
    } else if (action == 6) {
        struct end *end = number & 1 ? &run.responder : &run.requester;

        end->engine.failures[number & 2 ? FAILING_COPIES : FAILING_ALLOCATIONS] =
            (uint32_t)number >> 2;
    } else {
        stop(&run.responder);
        start_responder();
    }
    drain_requester();
}

/* Whatever it was told, a requester that hears no more gives up. */
static void check_that_every_wr_ends(void)
{
    struct loopback *engine = &run.requester.engine;

    engine->failures[FAILING_ALLOCATIONS] = 0;
    for (unsigned left = MAX_TIMERS; run.completed < run.posted; left--) {
        srd_time next = srd_device_deadline(engine->srd);

        FUZZ_CHECK(left > 0 && next != SRD_NEVER, "a-wr-never-ends");
        engine->now = MAX(next, engine->now + engine->config.rto_max);
        drain_requester();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GPtrArray) packets =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    g_autoptr(GHashTable) cookies = key_table_new(g_free);
    g_autoptr(GHashTable) clocks = key_table_new(g_free);

    input_start(data, size);
    run = (struct run){.packets = packets, .cookies = cookies, .clocks = clocks};
    run.settings = input_take(1);
    start(&run.requester, 1, run.settings & SRD_EXTENSION_ECN);
    start_responder();
    while (!input_has_ended())
        run_one_action();
    check_that_every_wr_ends();
    stop(&run.requester);
    stop(&run.responder);
    return 0;
}
