#include "device.h"

#include "address.h"
#include "delivery.h"
#include "inbound.h"
#include "objects.h"
#include "opening.h"
#include "output.h"
#include "receiver.h"
#include "regions.h"
#include "replies.h"
#include "timers.h"

struct device *device_new(const struct choices *choices, const struct srdlab_request *configure)
{
    struct device *device = g_new0(struct device, 1);
    guint32 seed[] = {(guint32)configure->seed, (guint32)(configure->seed >> 32)};

    device->choices = choices;
    device->address = configure->address;
    device->timers = timers_choose(choices, &configure->timers);
    device->mtu = configure->mtu;
    device->random = g_rand_new_with_seed_array(seed, G_N_ELEMENTS(seed));
    device->peers = g_hash_table_new(address_hash, address_equal);
    if (device_can(device, SRDLAB_CAN_ECN))
        device->extensions = configure->extensions & EXTENSION_ECN;
    clock_init(&device->clock, configure->now);
    objects_init(device);
    regions_init(device);
    inbound_table_init(device);
    return device;
}

void device_free(struct device *device)
{
    device->reply = NULL;
    objects_clear(device);
    regions_clear(device);
    inbound_table_clear(device);
    output_clear(device);
    clock_clear(&device->clock);
    g_hash_table_destroy(device->peers);
    g_rand_free(device->random);
    g_free(device);
}

/* False if the packet was of no use, and has not been counted in `rx_drops`. */
static bool dispatch(struct device *device, const struct arrival *arrival)
{
    switch (arrival->packet.type) {
    case PACKET_OPEN:
        return receiver_take_open(device, arrival);
    case PACKET_GRANT:
        return opening_take_grant(device, arrival);
    case PACKET_RESET:
    case PACKET_ACK:
    case PACKET_RESPONSE:
        return replies_take(device, arrival);
    case PACKET_UD:
        return deliver_datagram(device, arrival);
    default:
        return receiver_take_data(device, arrival);
    }
}

void device_receive(struct device *device, const struct srdlab_address *source,
                    struct srdlab_bytes datagram, bool is_marked)
{
    struct range ranges[RANGES_GREATEST];
    struct arrival arrival = {.from = *source, .length = datagram.size, .is_marked = is_marked};

    device->counters.rx_pkts++;
    device->counters.rx_bytes += datagram.size;
    if (!packet_decode(&arrival.packet, ranges, datagram.data, datagram.size)) {
        device->counters.rx_drops++; /* SRD-PKT-5, SRD-PKT-6 */
        return;
    }
    arrival.from.port = (uint16_t)arrival.packet.service_port; /* SRD-PKT-7 */
    if (!dispatch(device, &arrival) && device->choices->counts_useless)
        device->counters.rx_drops++;
}

bool device_can(const struct device *device, enum srdlab_capability capability)
{
    return device->choices->capabilities & (uint64_t)capability;
}

bool device_may_allocate(struct device *device)
{
    if (device->starve_skip > 0) {
        device->starve_skip--;
        return true;
    }
    if (device->starve_count == 0)
        return true;
    device->starve_count--;
    return false;
}

uint64_t device_random(struct device *device)
{
    uint64_t value = 0;

    while (value == 0) {
        value = (uint64_t)g_rand_int(device->random) << 32;
        value |= g_rand_int(device->random);
    }
    return value;
}

uint64_t device_longest_retry(const struct device *device)
{
    return device->timers.deadline / RTO_MAX_PER_DEADLINE;
}

/* SRD-SEQ-8. The packet may have left as much as `latency` after it was made. */
uint64_t device_give_up_time(const struct device *device, uint64_t first_sent)
{
    return first_sent + device->timers.latency +
           percent_of(device->timers.deadline, device->choices->give_up_percent);
}
