#include "scan.h"

#include "lookahead.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_HELD = 64, /* for one context */
    MAX_HELD_FRAME = 512,
};

/* An OPEN or GRANT of a context of which nothing has been selected so far. */
struct held {
    struct observation *observation;
    struct frame frame;
};

struct observation *observation_copy(const struct observation *observation)
{
    struct observation *copy = g_malloc(sizeof *copy + observation->bytes.size);
    uint8_t *bytes = memcpy(copy + 1, observation->bytes.data, observation->bytes.size);

    *copy = *observation;
    copy->bytes.data = bytes;
    if (observation->packet.body.data)
        copy->packet.body.data = bytes + (observation->packet.body.data - observation->bytes.data);
    return copy;
}

static void free_held(void *pointer)
{
    struct held *held = pointer;

    g_free(held->observation);
    g_free((void *)held->frame.bytes.data);
    g_free(held);
}

static void hold(const struct observation *observation, const struct frame *frame)
{
    struct context *context = observation->context;
    struct held held = {observation_copy(observation), *frame};

    held.frame.bytes.size = MIN(frame->bytes.size, MAX_HELD_FRAME);
    held.frame.bytes.data = g_memdup2(frame->bytes.data, held.frame.bytes.size);
    if (!context->held)
        context->held = g_ptr_array_new_with_free_func(free_held);
    if (context->held->len == MAX_HELD)
        g_ptr_array_remove_index(context->held, 0);
    g_ptr_array_add(context->held, g_memdup2(&held, sizeof held));
}

static void take(struct scan *scan, const struct observation *observation,
                 const struct frame *frame, bool is_deferred)
{
    scan->taken[observation->is_of_extension ? PACKET_WHOLE : observation->condition]++;
    pass_extract(scan->pass, observation->frame, frame, is_deferred);
    scan->options.take(scan->options.owner, observation);
}

static bool is_selected(const struct scan *scan, const struct observation *observation)
{
    const struct context *context = observation->context;

    return pass_spans(scan->pass, observation->frame, observation->time) &&
           selection_names(&scan->pass->selection, context ? context->number : NEVER,
                           context ? context->token : 0);
}

/* Whether a later packet of that context could be selected. */
static bool may_be_selected(const struct scan *scan, const struct context *context)
{
    const struct selection *selection = &scan->pass->selection;

    return selection_names(selection, context->number, context->token) ||
           (context->token == 0 && selection->tokens->len > 0);
}

static void on_packet(struct scan *scan, struct observation *observation, const struct frame *frame)
{
    flow_tracker_identify(scan->options.tracker, observation);
    struct context *context = observation->context;
    enum wire_type type = observation->packet.type;

    scan->found++;
    scan->contexts = MAX(scan->contexts, context ? context->number + 1 : 0);
    if (type == WIRE_GRANT && observation->condition == PACKET_WHOLE && context->grant.type &&
        !context->grant_is_verified && scan->pass->truncated_frames > 0)
        scan->late_grant = observation->frame;
    if (!is_selected(scan, observation)) {
        if ((type == WIRE_OPEN || type == WIRE_GRANT) && context->metrics.packets == 0 &&
            may_be_selected(scan, context))
            hold(observation, frame);
        return;
    }
    g_autoptr(GPtrArray) opening = context ? g_steal_pointer(&context->held) : NULL;

    for (guint i = 0; opening && i < opening->len; i++) {
        const struct held *held = opening->pdata[i];

        take(scan, held->observation, &held->frame, true);
    }
    take(scan, observation, frame, false);
}

/* Returns false if it is a copy. */
static bool take_located(struct scan *scan, struct located_packet seen)
{
    struct observation *observation = &seen.observation;

    if (filter_is_cut(observation))
        lookahead_claim_whole(scan->lookahead, &seen);
    else if (lookahead_is_claimed(scan->lookahead, observation))
        return false;
    if (filter_is_copy(scan->filter, observation, seen.tap, seen.placed->file))
        return false;
    on_packet(scan, observation, &seen.placed->frame);
    return true;
}

static void take_datagram(struct scan *scan, const struct placed_frame *placed,
                          struct datagram *datagram)
{
    struct observation observation = {.frame = placed->number, .time = placed->time};
    size_t merged = datagram->payload.size < datagram->size ? filter_count_merged(datagram) : 0;
    size_t seen = 0;
    bool is_new = false;

    for (; filter_next(scan->filter, datagram, &observation); seen++) {
        if (take_located(scan, (struct located_packet){observation, placed, datagram->tap}))
            is_new = true;
        else
            scan->copies++;
    }
    if (is_new && merged > seen) {
        scan->cut_merged++;
        scan->cut_off += merged - seen;
    }
}

static bool is_cut(const struct frame *frame)
{
    return frame->bytes.size < frame->size_on_wire;
}

/* A cut frame waits as long as there is room, and those after it wait behind it. */
static void take_waiting(struct scan *scan, bool has_ended)
{
    for (const struct placed_frame *first; (first = lookahead_first(scan->lookahead));) {
        if (is_cut(&first->frame) && !has_ended && !lookahead_is_full(scan->lookahead))
            return;
        struct datagram datagram;

        if (decapsulate(&first->frame, &datagram))
            take_datagram(scan, first, &datagram);
        lookahead_pop(scan->lookahead);
    }
}

static void on_datagram(struct listener *listener, const struct placed_frame *placed,
                        const struct datagram *datagram)
{
    struct scan *scan = (struct scan *)listener;
    struct datagram rest = *datagram;

    if (datagram->framing != FRAMING_UDP)
        return;
    if (is_cut(&placed->frame) || lookahead_first(scan->lookahead))
        lookahead_push(scan->lookahead, placed);
    else
        take_datagram(scan, placed, &rest);
    take_waiting(scan, false);
}

static void warn_of_omissions(const struct scan *scan)
{
    const struct sightings *sightings = filter_sightings(scan->filter);

    sightings_warn(sightings, scan->pass->input);
    /* Stalls, traces and replays order some events by their frame numbers. */
    if (scan->pass->is_interleaved && scan->copies > 0 && !sightings->mixes_clocks)
        input_warn(scan->pass->input,
                   "the files overlap in time; each packet counts once, but for exact "
                   "stalls, traces and replays join them with 'mergecap -I none'");
    if (scan->late_grant > 0)
        input_warn(scan->pass->input,
                   "packets are not checked against the GRANT in frame %" PRIu64
                   ", since a cut one came first; audit the whole frames by themselves",
                   scan->late_grant);
    if (scan->cut_off > 0)
        input_warn(
            scan->pass->input,
            "the snap length cut about %" PRIu64 " packets off %" PRIu64
            " frames that GSO or GRO had merged, so the figures may lack them; capture whole "
            "frames",
            scan->cut_off, scan->cut_merged);
    if (flow_tracker_has_overflowed(scan->options.tracker))
        input_warn(scan->pass->input,
                   "there are more than %d contexts, so one that was long quiet may count twice",
                   FLOW_TRACKER_MAX_CONTEXTS);
}

static void on_end(struct listener *listener)
{
    struct scan *scan = (struct scan *)listener;

    take_waiting(scan, true);
    flow_tracker_close(scan->options.tracker);
    scan->pass->flows = MAX(scan->pass->flows, scan->contexts);
    warn_of_omissions(scan);
}

struct scan *scan_new(struct pass *pass, struct scan_options options)
{
    struct scan *scan = g_new(struct scan, 1);

    *scan = (struct scan){{on_datagram, on_end}, pass, .options = options};
    scan->filter = filter_new(options.tracker);
    scan->lookahead = lookahead_new(scan->filter);
    return scan;
}

void scan_free(struct scan *scan)
{
    lookahead_free(scan->lookahead);
    filter_free(scan->filter);
    g_free(scan);
}

uint64_t scan_packets(const struct scan *scan)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(scan->taken); i++)
        sum += scan->taken[i];
    return sum;
}

bool scan_has_packets(const struct scan *scan, GError **error)
{
    const uint64_t *taken = scan->taken;

    if (taken[PACKET_WHOLE] + taken[PACKET_TRUNCATED] + taken[PACKET_MALFORMED] > 0)
        return true;
    if (taken[PACKET_HEADER_TRUNCATED] > 0)
        return fail(error, "the snap length cut every SRD packet within its header; " SNAP_ADVICE);
    if (taken[PACKET_DAMAGED] > 0)
        return fail(error, "%" PRIu64 " datagrams look like SRD, but none has a right CRC",
                    taken[PACKET_DAMAGED]);
    if (scan->found > 0)
        return pass_fail_for_selection(
            scan->pass, (struct unselected){"SRD", scan->found, "context", scan->contexts}, error);
    return pass_fail_for_lack_of(scan->pass, "SRD packet", error);
}
