/* RoCE's flow tracker and passive checker. Their figures must add up, and a capture that passes
 * must still pass with fewer packets, or with its packets in another order. */
#include "common/prng.h"
#include "common/text.h"
#include "protocols/roce/flows/tracker.h"
#include "protocols/roce/monitor/passive_checker.h"
#include "support/fuzz.h"
#include "support/roce_frames.h"

enum {
    VARIATIONS = 4,
};

/* One pass over some packets. */
struct trial {
    struct roce_checker checker;
    GArray *followed;    /* of struct roce_packet: those that have a connection */
    char violation[200]; /* the first */
    uint64_t connections;
    bool is_uncertain;
    uint64_t payload; /* the bytes of the packets that were followed, less those accepted */
};

static void on_violation(void *owner, const struct violation *violation)
{
    struct trial *trial = owner;

    if (!*trial->violation)
        g_snprintf(trial->violation, sizeof trial->violation, "%s in frame %" PRIu64 ": %s",
                   violation->requirement->id, violation->frame, violation->message);
}

static void on_record(void *owner, struct roce_connection *connection, uint64_t psn,
                      const struct roce_record *record)
{
    roce_check_record(&((struct trial *)owner)->checker, connection, psn, record);
}

static void on_closed(void *owner, struct roce_connection *connection)
{
    struct trial *trial = owner;
    const struct roce_metrics *metrics = &connection->metrics;
    const struct roce_counts *counts = &metrics->counts;
    uint64_t cost = 0;

    for (size_t i = 0; i < ROCE_RECOVERY_KINDS; i++)
        cost += metrics->recoveries[i].cost;
    FUZZ_CHECK(counts->retransmissions + counts->duplicates + counts->reordered < counts->requests,
               "more-repeats-than-requests");
    FUZZ_CHECK(counts->accepted_bytes <= trial->payload, "more-accepted-than-sent");
    FUZZ_CHECK(cost <= metrics->last_time - metrics->first_time,
               "recoveries-outlast-the-connection");
    trial->payload -= counts->accepted_bytes;
    trial->is_uncertain |= metrics->is_uncertain;
    trial->connections++;
}

/* As audit's scan does it. */
static void take(struct trial *trial, struct roce_tracker *tracker,
                 const struct roce_packet *packet)
{
    bool is_legible = packet->condition <= ROCE_CUT && !packet->lacks_headers;
    struct roce_connection *connection = is_legible ? roce_tracker_identify(tracker, packet) : NULL;

    roce_check_packet(&trial->checker, connection, packet);
    if (!connection)
        return;
    g_array_append_vals(trial->followed, packet, 1);
    trial->payload += packet->size;
    roce_connection_record(connection, packet);
}

/* The caller frees `followed`. */
static struct trial run(const GArray *packets, const struct srdlab_address *complete_at)
{
    struct trial trial = {.followed = g_array_new(false, false, sizeof(struct roce_packet))};
    const struct roce_hooks hooks = {
        .on_record = on_record, .on_closed = on_closed, .owner = &trial};
    struct roce_tracker *tracker = roce_tracker_new(&hooks);

    trial.checker =
        (struct roce_checker){check_log_new(on_violation, &trial), complete_at, 10 * MICROSECOND};
    for (guint i = 0; i < packets->len; i++)
        take(&trial, tracker, AT(packets, struct roce_packet, i));
    roce_tracker_free(tracker);
    check_log_free(g_steal_pointer(&trial.checker.log));
    return trial;
}

static bool is_shadowed(const GArray *earlier, const struct roce_packet *packet)
{
    for (guint i = 0; roce_is_response(packet->opcode->operation) && i < earlier->len; i++) {
        const struct roce_packet *other = AT(earlier, struct roce_packet, i);

        if (other->psn == packet->psn && roce_is_response(other->opcode->operation) &&
            (other->opcode->operation == ROCE_ACK) == (packet->opcode->operation == ROCE_ACK))
            return true;
    }
    return false;
}

/* The checker looks at only the first response of each kind to a PSN, and at no packet that it
 * cannot place. Those may hide real faults, which a thinner capture would rightly show. */
static GArray *judged_part(const GArray *followed)
{
    GArray *part = g_array_new(false, false, sizeof(struct roce_packet));

    for (guint i = 0; i < followed->len; i++) {
        const struct roce_packet *packet = AT(followed, struct roce_packet, i);
        const struct roce_packet *first = AT(followed, struct roce_packet, 0);

        if (!is_shadowed(part, packet) && ABS(roce_distance(first->psn, packet->psn)) < 256)
            g_array_append_vals(part, packet, 1);
    }
    return part;
}

/* Drops about a quarter of the packets, and every other time shuffles the rest. */
static void vary(const GArray *packets, struct prng *prng, bool shuffles)
{
    g_autoptr(GArray) variation = g_array_new(false, false, sizeof(struct roce_packet));

    for (guint i = 0; i < packets->len; i++) {
        guint place = shuffles ? (guint)(prng_next(prng) % (variation->len + 1)) : variation->len;

        if (prng_next(prng) % 4 != 0)
            g_array_insert_vals(variation, place, AT(packets, struct roce_packet, i), 1);
    }
    for (guint i = 0; shuffles && i < variation->len; i++)
        AT(variation, struct roce_packet, i)->time = AT(packets, struct roce_packet, i)->time;
    struct trial trial = run(variation, NULL);

    g_array_unref(trial.followed);
    if (*trial.violation)
        fuzz_found(shuffles ? "another-order-fails" : "a-thinner-capture-fails", "%s",
                   trial.violation);
}

static void check_variations(const GArray *followed, size_t seed)
{
    g_autoptr(GArray) part = judged_part(followed);
    struct trial trial = run(part, NULL);
    bool is_judged_whole =
        trial.connections == 1 && !trial.is_uncertain && trial.followed->len == part->len;
    struct prng prng = {seed};

    g_array_unref(trial.followed);
    for (unsigned i = 0; is_judged_whole && !*trial.violation && i < VARIATIONS; i++)
        vary(part, &prng, i % 2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GArray) frames = roce_frames_read(data, size);
    g_autoptr(GArray) packets = g_array_new(false, false, sizeof(struct roce_packet));
    uint64_t now = 0;

    for (guint i = 0; i < frames->len; i++) {
        struct roce_packet packet;

        if (!roce_frame_decode(AT(frames, struct roce_frame, i), &packet))
            continue;
        packet.frame = i + 1;
        packet.time = now = MAX(now, packet.time);
        g_array_append_val(packets, packet);
    }
    if (packets->len == 0)
        return 0;
    g_autoptr(GArray) followed = run(packets, &AT(packets, struct roce_packet, 0)->from).followed;

    check_variations(followed, size);
    return 0;
}
