#include "progress.h"

/* The flight is reckoned from the PSNs, so that packets which the capture lacks cannot stay in it.
 */
static void set_flight(struct roce_connection *connection, uint64_t bytes)
{
    uint64_t packets =
        time_since(connection->acknowledged, MAX(connection->highest, connection->last_asked));

    flight_set(&connection->flight, packets, MIN(bytes, packets * ROCE_MOST_MTU));
}

uint32_t progress_send(struct roce_connection *connection, const struct roce_packet *request,
                       uint64_t psn)
{
    bool is_read = request->opcode->operation == ROCE_READ;
    uint64_t size = is_read ? request->length : request->size;
    uint64_t mtu = connection->mtu ? connection->mtu : ROCE_MOST_MTU;

    if (request->opcode->is_first) {
        if (connection->flight.most_packets > 0)
            time_stats_add(&connection->pauses,
                           time_since(connection->message_time, request->time));
        connection->message_time = request->time;
    }
    if (is_read) {
        connection->last_asked = MAX(connection->last_asked, psn + roce_packets_for(size, mtu) - 1);
        connection->unread += size;
    }
    connection->flight.largest = MAX(connection->flight.largest, size);
    set_flight(connection, connection->flight.bytes + size);
    return (uint32_t)size;
}

void progress_land(struct roce_connection *connection, uint64_t packets, uint64_t bytes,
                   uint64_t now)
{
    set_flight(connection, time_since(bytes, connection->flight.bytes));
    if (!connection->timeline)
        return;
    struct interval *interval = timeline_at(connection->timeline, now);

    interval->accepted += packets;
    interval->accepted_bytes += bytes;
}

void progress_time(struct roce_connection *connection, uint64_t round_trip, uint64_t now)
{
    time_stats_add(&connection->metrics.round_trips, round_trip);
    recent_round_trips_add(&connection->recent, round_trip, &connection->lags);
    if (connection->timeline)
        time_stats_add(&timeline_at(connection->timeline, now)->round_trips, round_trip);
}

void progress_set_back(struct roce_connection *connection, uint64_t since, bool is_loss)
{
    if (!connection->timeline)
        return;
    timeline_at(connection->timeline, since)->lost += is_loss;
    timeline_write_off(connection->timeline, since);
}
