#include "rack/inside.h"

#include "wall/loopback.h"

#include <glib/gstdio.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PACKETS_AT_A_TIME = 64,
    /* Bits, in the order of what it waits on. */
    HAS_TO_END = 1,
    HAS_ORDERS = 2,
    HAS_CATCHES = 4,
};

static void on_arrival(void *context, unsigned host, const struct srdlab_address *from,
                       uint16_t port, GBytes *data)
{
    medium_send(((struct rack *)context)->medium, host, from, port,
                (struct srdlab_bytes){g_bytes_get_data(data, NULL), g_bytes_get_size(data)});
}

static bool start(struct rack *rack, GError **error)
{
    const struct fabric_place paths = {FABRIC_PATHS, FABRIC_EVERY, FABRIC_EVERY};
    const struct rack_options *options = &rack->options;
    struct layout layout = {options->devices, .has_network = true};

    /* On one port, so that an IP address is all that a peer has to know. */
    for (unsigned i = 0; i < layout.hosts; i++) {
        layout.addresses[i] = address_of_host(i, false);
        layout.addresses[i].port = SRD_DEFAULT_PORT;
    }
    rack->fabric = fabric_new(&(struct fabric_options){rack->agenda, options->seed, options->paths,
                                                       layout.hosts, layout.addresses, on_arrival,
                                                       rack, false});
    if (options->netem)
        fabric_set_netem(rack->fabric, paths, options->netem);
    fabric_set_trace(rack->fabric, paths, options->trace);
    rack->medium = loopback_open(&layout, error);
    bool has_started = rack->medium != NULL;

    for (unsigned i = 0; has_started && i < layout.hosts; i++)
        has_started = slot_start(rack, i, error);
    for (char *const *fault = options->faults; has_started && fault && *fault; fault++)
        has_started = rack_add_fault(rack, *fault, error);
    return has_started && (!options->pcap || (rack->capture = capture_begin(options->pcap, error)));
}

struct rack *rack_open(const struct rack_options *options, GError **error)
{
    struct rack *rack = g_new0(struct rack, 1);

    rack->options = *options;
    rack->control = -1;
    rack->catches = epoll_create1(EPOLL_CLOEXEC);
    rack->agenda = agenda_new(rack);
    rack->calendar_lead = (uint64_t)g_get_real_time() * MICROSECOND - medium_now();
    rack->made_folder = g_mkdir(options->folder, S_IRWXU) == 0;
    if (orders_open(rack, error) && start(rack, error))
        return rack;
    rack_close(rack, NULL);
    return NULL;
}

bool rack_close(struct rack *rack, GError **error)
{
    bool is_whole = !rack->capture || capture_end(rack->capture, error);

    for (unsigned i = 0; i < rack->options.devices; i++)
        slot_stop(&rack->slots[i]);
    for (unsigned i = 0; i < rack->fault_count; i++)
        g_free(rack->faults[i].text);
    agenda_free(rack->agenda);
    g_clear_pointer(&rack->fabric, fabric_free);
    if (rack->medium)
        rack->medium->close(rack->medium);
    close(rack->catches);
    orders_close(rack);
    if (rack->made_folder)
        g_rmdir(rack->options.folder);
    g_free(rack);
    return is_whole;
}

struct srdlab_address rack_address(const struct rack *rack, unsigned device)
{
    return rack->medium->as_peer[device];
}

static void forward(struct rack *rack, const struct medium_packet *packet)
{
    g_autoptr(GBytes) data = g_bytes_new(packet->data.data, packet->data.size);
    struct timed_datagram seen = {packet->time + rack->calendar_lead,
                                  rack->medium->as_peer[packet->host],
                                  medium_real(rack->medium, packet->to), packet->data};

    seen.from.port = packet->from.port;
    if (rack->capture)
        capture_add(rack->capture, &seen);
    rack->packets++;
    fabric_send(rack->fabric, packet->time, packet->host, packet->from.port, &packet->to, data);
}

void rack_run(struct rack *rack, int until)
{
    const int descriptors[] = {until, rack->control, rack->catches, rack->medium->descriptor};

    for (uint64_t ready = 0; !(ready & HAS_TO_END);) {
        struct medium_packet packet;

        ready = medium_wait(descriptors, G_N_ELEMENTS(descriptors), agenda_next(rack->agenda));
        if (ready & HAS_ORDERS)
            orders_take_one(rack);
        if (ready & HAS_CATCHES)
            faults_attend(rack);
        for (int i = 0; i < PACKETS_AT_A_TIME && medium_receive(rack->medium, &packet); i++)
            forward(rack, &packet);
        for (uint64_t now = medium_now(); agenda_next(rack->agenda) <= now;)
            agenda_run_next(rack->agenda);
    }
}
