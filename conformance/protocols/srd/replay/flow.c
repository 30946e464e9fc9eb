#include "flow.h"

#include "common/prng.h"
#include "protocols/srd/scan/scan.h"

#include <inttypes.h>

enum {
    MAX_PACKETS = 200000,
    MAX_MIB = 128,
};
/* No timer is longer, so a longer pause would show nothing more. */
#define LONGEST_PAUSE (2 * UINT64_C(3600) * SECOND)

struct flow_loader {
    struct scan *scan;
    struct flow *flow;
    struct flow_tracker *tracker;
    GHashTable *contexts;
    uint64_t bytes;
    uint64_t stateless;      /* packets that are left out */
    uint64_t first_left_out; /* a frame, or 0 */
};

struct device_count {
    struct key key;
    uint64_t packets;
};

static void free_packet(void *packet)
{
    if (packet)
        g_free(((struct flow_packet *)packet)->seen);
    g_free(packet);
}

void flow_free(struct flow *flow)
{
    g_ptr_array_unref(flow->packets);
    g_ptr_array_unref(flow->contexts);
    g_hash_table_unref(flow->psns);
    g_free(flow);
}

/* Generates the bytes that the snap length cut off. Each transmission of a PSN gets the same ones,
 * and no two PSNs do. An ACK just loses ranges. */
static struct observation *complete_truncated(const struct observation *truncated)
{
    struct wire_packet packet = truncated->packet;
    struct prng prng = {packet.f[F_PSN] ^ packet.f[F_TOKEN]};
    size_t size = packet.type == WIRE_ACK ? wire_range_count(&packet) * WIRE_RANGE_SIZE
                                          : packet.f[F_LENGTH] - packet.f[F_HLEN] - WIRE_CRC_SIZE;
    g_autofree uint8_t *body = g_malloc(size + 1);

    for (size_t i = 0; i < size; i++)
        body[i] = i < packet.body.size ? packet.body.data[i] : (uint8_t)prng_next(&prng);
    packet.body = (struct srdlab_bytes){body, size};
    g_autoptr(GByteArray) bytes = wire_build(&packet);
    struct observation whole = *truncated;

    whole.condition = PACKET_WHOLE;
    whole.bytes = (struct srdlab_bytes){bytes->data, bytes->len};
    wire_decode(whole.bytes, &whole.packet);
    return observation_copy(&whole);
}

static struct flow_psn *find_psn(const struct flow *flow, const struct context *context,
                                 uint64_t psn)
{
    return key_table_find(flow->psns, NULL, prng_mix(context->number, psn));
}

/* Whether the sender has to accept the ACK or RESPONSE, as far as the capture shows. */
static bool is_valid_answer(const struct flow *flow, const struct observation *reply)
{
    const struct wire_packet *packet = &reply->packet;
    const struct context *context = reply->context;
    const struct flow_psn *psn = find_psn(flow, context, packet->f[F_PSN]);
    const struct wire_packet *data = psn ? &psn->first->seen->packet : NULL;
    size_t ranges = wire_range_count(packet);
    uint64_t least = context->grant.f[F_PSN];

    if (data ? (data->type == WIRE_READ) != (packet->type == WIRE_RESPONSE)
             : packet->f[F_PSN] > context->highest_psn || packet->f[F_PSN] < least)
        return false;
    if (reply->condition == PACKET_WHOLE && !wire_keeps_to(reply->bytes, packet, EXTENSIONS_KNOWN))
        return false;
    if (packet->type == WIRE_RESPONSE)
        return !data || packet->f[F_VERDICT] != WIRE_ACCEPTED ||
               wire_data_size(packet) == data->f[F_EXTENT];
    return packet->f[F_FLOOR] <= context->floor && packet->f[F_FLOOR] >= least &&
           (ranges == 0 || wire_range_at(packet, ranges - 1).last <= context->highest_psn);
}

static void note_grant(struct flow_packet *grant, const struct observation *seen)
{
    struct flow_context *context = grant->context;
    const struct transmission *open =
        psn_record_find_attempt(&seen->context->opening, seen->packet.f[F_ATTEMPT]);

    context->last_answer = seen->frame;
    if (context->grant)
        return;
    context->grant = grant;
    context->first_psn = seen->packet.f[F_PSN];
    context->grant_delay = open && open->frame ? time_since(open->time, seen->time) : 0;
}

static void note_data(struct flow *flow, struct flow_packet *data, const struct context *known)
{
    struct flow_context *context = data->context;
    const uint64_t *f = data->seen->packet.f;

    if (!context->data) {
        context->data = data;
        context->lowest_psn = f[F_PSN];
        context->first_psn = context->grant ? context->first_psn : f[F_FLOOR];
    }
    context->floor_moved |= f[F_FLOOR] > context->data->seen->packet.f[F_FLOOR];
    context->lowest_psn = MIN(context->lowest_psn, f[F_PSN]);
    context->largest_lag = MAX(context->largest_lag, f[F_LAG]);
    data->psn =
        key_table_get(flow->psns, NULL, prng_mix(known->number, f[F_PSN]), sizeof *data->psn);
    if (!data->psn->first)
        data->psn->first = data;
}

static void note_answer(struct flow *flow, struct flow_packet *answer,
                        const struct observation *seen)
{
    const uint64_t *f = seen->packet.f;
    const struct psn_record *record = context_find_psn(seen->context, f[F_PSN]);
    const struct transmission *trigger = psn_record_find_attempt(record, f[F_ATTEMPT]);
    struct flow_psn *psn = find_psn(flow, seen->context, f[F_PSN]);

    answer->context->last_answer = seen->frame;
    if (!is_valid_answer(flow, seen))
        return;
    answer->is_ordinary = !trigger || !trigger->is_answered;
    if (psn && record && record->verdict_frame == 0) {
        psn->was_trigger = true;
        psn->is_marked = f[F_FLAGS] & WIRE_MARKED;
    }
}

static void adopt_opening(struct flow_loader *loader, struct flow_context *context, uint64_t number)
{
    struct flow_context *opens_only = key_table_find(loader->contexts, NULL, number);
    const GPtrArray *packets = loader->flow->packets;

    if (!opens_only || opens_only == context || !opens_only->open)
        return;
    context->open = g_steal_pointer(&opens_only->open);
    context->opens = opens_only->opens;
    for (guint i = packets->len; packets->pdata[i - 1] != context->open; i--) {
        struct flow_packet *packet = packets->pdata[i - 2];

        packet->context = packet->context == opens_only ? context : packet->context;
    }
}

static void note_in_context(struct flow_loader *loader, struct flow_packet *packet,
                            const struct observation *seen)
{
    guint known = g_hash_table_size(loader->contexts);
    struct flow_context *context =
        key_table_get(loader->contexts, NULL, seen->context->number, sizeof *context);
    enum wire_type type = seen->packet.type;

    if (g_hash_table_size(loader->contexts) > known)
        g_ptr_array_add(loader->flow->contexts, context);
    context->sender = seen->context->sender;
    context->receiver = seen->context->receiver;
    context->token = seen->context->token;
    packet->context = context;
    if (type == WIRE_OPEN) {
        context->open = context->open ? context->open : packet;
        context->opens = MAX(context->opens, seen->packet.f[F_ATTEMPT] + 1);
    } else if (type == WIRE_GRANT) {
        adopt_opening(loader, context, seen->context->opening_number);
        note_grant(packet, seen);
    } else if (wire_is_data(type)) {
        note_data(loader->flow, packet, seen->context);
    } else if (type != WIRE_RESET) {
        note_answer(loader->flow, packet, seen);
    }
}

static bool has_room(const struct flow_loader *loader)
{
    return loader->flow->packets->len < MAX_PACKETS && loader->bytes < (uint64_t)MAX_MIB << 20;
}

static void on_observation(void *owner, const struct observation *observation)
{
    struct flow_loader *loader = owner;
    enum wire_type type = observation->packet.type;

    if (wire_is_stateless(type)) {
        loader->stateless++;
    } else if (!has_room(loader)) {
        loader->first_left_out =
            loader->first_left_out ? loader->first_left_out : observation->frame;
    } else if (observation->condition != PACKET_HEADER_TRUNCATED) {
        struct flow_packet *packet = g_new0(struct flow_packet, 1);

        packet->seen = observation->condition == PACKET_TRUNCATED ? complete_truncated(observation)
                                                                  : observation_copy(observation);
        loader->bytes += packet->seen->bytes.size;
        g_ptr_array_add(loader->flow->packets, packet);
        if (observation->context)
            note_in_context(loader, packet, observation);
    }
    if (observation->context &&
        ((type != WIRE_ACK && type != WIRE_RESPONSE) || is_valid_answer(loader->flow, observation)))
        flow_tracker_record(loader->tracker, observation);
    struct flow_context *context =
        observation->context ? key_table_find(loader->contexts, NULL, observation->context->number)
                             : NULL;

    if (context)
        context->is_stateless = observation->context->is_stateless;
}

/* Their requests and replies were never taken, which leaves their handshakes and RESETs. */
static void leave_out_stateless_contexts(struct flow_loader *loader)
{
    struct flow *flow = loader->flow;
    GPtrArray *packets = g_ptr_array_new_with_free_func(free_packet);
    GPtrArray *contexts = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < flow->packets->len; i++) {
        struct flow_packet *packet = flow->packets->pdata[i];

        if (packet->context && packet->context->is_stateless)
            loader->stateless++;
        else
            g_ptr_array_add(packets, g_steal_pointer(&flow->packets->pdata[i]));
    }
    for (guint i = 0; i < flow->contexts->len; i++) {
        if (!((struct flow_context *)flow->contexts->pdata[i])->is_stateless)
            g_ptr_array_add(contexts, g_steal_pointer(&flow->contexts->pdata[i]));
    }
    g_ptr_array_unref(flow->packets);
    g_ptr_array_unref(flow->contexts);
    flow->packets = packets;
    flow->contexts = contexts;
}

static void on_psn_final(void *owner, const struct context *context,
                         const struct psn_record *record)
{
    struct flow_psn *psn = find_psn(((struct flow_loader *)owner)->flow, context, record->psn);
    const struct transmission *arrived = psn_record_find_attempt(record, record->arrived_attempt);

    if (!psn || psn->has_verdict)
        return;
    psn->has_verdict = record->verdict_frame > 0;
    psn->verdict = record->verdict;
    psn->losses = psn_record_losses(record);
    psn->delay = arrived && arrived->frame ? time_since(arrived->time, record->verdict_time) : 0;
}

/* With --from, the openings move up to the first packet that was asked for. */
static void set_times(struct flow *flow, bool openings_are_early)
{
    uint64_t origin = NEVER;
    uint64_t previous = 0;
    uint64_t now = 0;

    for (guint i = 0; i < flow->packets->len; i++) {
        struct flow_packet *packet = flow->packets->pdata[i];
        enum wire_type type = packet->seen->packet.type;

        if (origin == NEVER && !(openings_are_early && (type == WIRE_OPEN || type == WIRE_GRANT)))
            origin = previous = packet->seen->time;
        if (origin != NEVER) {
            now += MIN(time_since(previous, packet->seen->time), LONGEST_PAUSE);
            previous = MAX(previous, packet->seen->time);
        }
        packet->time = now;
    }
}

static bool finish(struct flow_loader *loader, struct scan *scan, const struct selectors *selectors,
                   GPtrArray *warnings, GError **error)
{
    leave_out_stateless_contexts(loader);
    if (loader->stateless > 0)
        input_warn(scan->pass->input,
                   "a replay leaves out stateless RDMA, which is %" PRIu64 " of the packets",
                   loader->stateless);
    if (loader->first_left_out > 0)
        input_warn(scan->pass->input,
                   "a replay takes %d packets or %d MiB, so it ends before frame %" PRIu64
                   "; --from and --context choose another part",
                   MAX_PACKETS, MAX_MIB, loader->first_left_out);
    if (scan->taken[PACKET_TRUNCATED] > 0)
        input_warn(scan->pass->input,
                   "the snap length cut %" PRIu64 " packets, whose ends are made up",
                   scan->taken[PACKET_TRUNCATED]);
    if (scan->taken[PACKET_HEADER_TRUNCATED] > 0)
        input_warn(scan->pass->input,
                   "the snap length left too little of %" PRIu64 " packets to replay",
                   scan->taken[PACKET_HEADER_TRUNCATED]);
    input_copy_warnings(scan->pass->input, warnings);
    set_times(loader->flow, selectors->from != NULL);
    return scan_has_packets(scan, error);
}

struct flow_loader *flow_loader_new(struct pass *pass)
{
    struct flow_loader *loader = g_new0(struct flow_loader, 1);

    loader->flow = g_new0(struct flow, 1);
    loader->flow->packets = g_ptr_array_new_with_free_func(free_packet);
    loader->flow->contexts = g_ptr_array_new_with_free_func(g_free);
    loader->flow->psns = key_table_new(g_free);
    loader->contexts = key_table_new(NULL);
    loader->tracker = flow_tracker_new((struct flow_tracker_hooks){on_psn_final, NULL, loader});
    loader->scan = scan_new(pass, (struct scan_options){loader->tracker, on_observation, loader});
    return loader;
}

struct scan *flow_loader_scan(const struct flow_loader *loader)
{
    return loader->scan;
}

struct flow *flow_loader_finish(struct flow_loader *loader, const struct selectors *selectors,
                                GPtrArray *warnings, GError **error)
{
    return finish(loader, loader->scan, selectors, warnings, error) ? g_steal_pointer(&loader->flow)
                                                                    : NULL;
}

void flow_loader_free(struct flow_loader *loader)
{
    scan_free(loader->scan);
    flow_tracker_free(loader->tracker);
    g_hash_table_unref(loader->contexts);
    g_clear_pointer(&loader->flow, flow_free);
    g_free(loader);
}

bool flow_busiest_device(const struct flow *flow, bool as_sender, const struct srdlab_address *only,
                         struct srdlab_address *device)
{
    g_autoptr(GHashTable) devices = key_table_new(g_free);
    uint64_t most = 0;

    for (guint i = 0; i < flow->packets->len; i++) {
        const struct observation *seen =
            ((const struct flow_packet *)flow->packets->pdata[i])->seen;
        const struct srdlab_address *address = as_sender ? &seen->from : &seen->to;
        bool counts =
            seen->condition == PACKET_WHOLE ? !wire_is_reply(seen->packet.type) : !as_sender;

        if (!counts || (only && !address_equal(only, address)))
            continue;
        struct device_count *count = key_table_get(devices, address, 0, sizeof *count);

        /* Packets that cannot be read decide only where there are no others. */
        count->packets += seen->condition == PACKET_WHOLE ? MAX_PACKETS : 1;
        if (count->packets > most) {
            most = count->packets;
            *device = *address;
        }
    }
    return most > 0;
}
