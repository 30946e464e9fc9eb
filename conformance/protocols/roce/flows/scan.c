#include "scan.h"

#include "protocols/monitor/digest.h"
#include "tracker.h"

#include <inttypes.h>

static const struct roce_hooks no_hooks;

/* A packet belongs to the tap that saw it first. A repeat there is a retransmission. */
static bool is_copy(struct roce_scan *scan, const struct roce_packet *packet,
                    const struct datagram *datagram, guint file)
{
    const uint64_t numbers[] = {address_hash(&packet->from),
                                address_hash(&packet->to),
                                packet->qp,
                                packet->psn,
                                packet->size,
                                packet->answer,
                                packet->opcode->operation};
    const struct sighting seen = {.name = DIGEST(numbers, (struct srdlab_bytes){0}),
                                  .time = packet->time,
                                  .tap = (uint32_t)prng_mix(datagram->tap, 0),
                                  .crc = packet->icrc,
                                  .file = (uint16_t)file,
                                  .is_intact = packet->condition == ROCE_WHOLE};
    const struct sighting *earlier = sightings_find(&scan->sightings, &seen);
    bool is_elsewhere =
        earlier && (earlier->file != seen.file ||
                    (earlier->tap != seen.tap && time_since(earlier->time, seen.time) < SECOND));

    if (is_elsewhere)
        sightings_note_copy(&scan->sightings, earlier, &seen);
    else
        sightings_add(&scan->sightings, seen);
    return is_elsewhere;
}

/* The number that the packet's connection has without --from, or NEVER. */
static uint64_t number_in_whole_capture(struct roce_scan *scan, const struct roce_packet *packet)
{
    struct roce_connection *connection = roce_tracker_identify(scan->numbering, packet);

    if (!connection)
        return NEVER;
    roce_connection_record(connection, packet);
    scan->connections = MAX(scan->connections, connection->metrics.number + 1);
    return connection->metrics.number;
}

static void on_datagram(struct listener *listener, const struct placed_frame *placed,
                        const struct datagram *datagram)
{
    struct roce_scan *scan = (struct roce_scan *)listener;
    struct roce_packet packet;

    if (!roce_decode(datagram, &packet))
        return;
    packet.frame = placed->number;
    packet.time = placed->time;
    bool is_legible = packet.condition <= ROCE_CUT && !packet.lacks_headers;

    if (is_legible && is_copy(scan, &packet, datagram, placed->file)) {
        scan->copies++;
        return;
    }
    scan->found++;
    uint64_t number =
        is_legible && scan->numbering ? number_in_whole_capture(scan, &packet) : NEVER;

    if (!pass_spans(scan->pass, packet.frame, packet.time))
        return;
    struct roce_connection *connection =
        is_legible ? roce_tracker_identify(scan->tracker, &packet) : NULL;

    if (connection && number != NEVER && connection->metrics.counts.requests == 0)
        connection->metrics.number = number;
    bool is_selected = selection_names(&scan->pass->selection,
                                       connection ? connection->metrics.number : number, 0);

    if (is_selected) {
        scan->taken[packet.condition]++;
        pass_extract(scan->pass, packet.frame, &placed->frame, false);
    }
    if (is_selected && scan->hooks.on_packet)
        scan->hooks.on_packet(scan->hooks.owner, connection, &packet);
    if (!connection)
        return;
    scan->connections = MAX(scan->connections, connection->metrics.number + 1);
    /* The others are followed all the same, so that each keeps its number and its responses. */
    connection->hooks = is_selected ? &scan->hooks : &no_hooks;
    roce_connection_record(connection, &packet);
}

static void on_end(struct listener *listener)
{
    struct roce_scan *scan = (struct roce_scan *)listener;

    roce_tracker_close(scan->tracker);
    scan->pass->flows = MAX(scan->pass->flows, scan->connections);
    sightings_warn(&scan->sightings, scan->pass->input);
    if (roce_tracker_has_overflowed(scan->tracker))
        input_warn(scan->pass->input,
                   "there are more than %d QPs, so the packets of the later ones are checked only "
                   "one by one; --from and --to choose a part",
                   ROCE_MAX_QPS);
}

struct roce_scan *roce_scan_new(struct pass *pass, struct roce_hooks hooks)
{
    struct roce_scan *scan = g_new0(struct roce_scan, 1);

    scan->listener = (struct listener){on_datagram, on_end};
    scan->pass = pass;
    scan->hooks = hooks;
    scan->tracker = roce_tracker_new(&scan->hooks);
    if (pass->selection.from.kind != UNBOUNDED)
        scan->numbering = roce_tracker_new(&no_hooks);
    return scan;
}

void roce_scan_free(struct roce_scan *scan)
{
    roce_tracker_free(scan->tracker);
    g_clear_pointer(&scan->numbering, roce_tracker_free);
    g_free(scan);
}

uint64_t roce_scan_packets(const struct roce_scan *scan)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(scan->taken); i++)
        sum += scan->taken[i];
    return sum;
}

bool roce_scan_has_packets(const struct roce_scan *scan, GError **error)
{
    if (scan->taken[ROCE_WHOLE] + scan->taken[ROCE_CUT] > 0)
        return true;
    if (scan->taken[ROCE_HEADER_CUT] > 0)
        return fail(error,
                    "the snap length cut every RoCE packet within its headers; " SNAP_ADVICE);
    if (scan->taken[ROCE_DAMAGED] > 0)
        return fail(error,
                    "of the datagrams that look like RoCE (%" PRIu64 "), none has a right ICRC",
                    scan->taken[ROCE_DAMAGED]);
    return pass_fail_for_selection(
        scan->pass, (struct unselected){"RoCE", scan->found, "connection", scan->connections},
        error);
}
