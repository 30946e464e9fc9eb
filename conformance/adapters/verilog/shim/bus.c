#include "bus.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_CYCLES = 1000000, /* with no request and no change of time */
    RESET_CYCLES = 4,
    IP_BYTES = 16,
};

/* srdlab takes an exit for a failure of the device, and an `error` for one of the adapter. */
static void give_up(struct bus *bus, const char *why)
{
    (void)fprintf(stderr, "The device %s.\n", why);
    model_free(bus->model); /* which completes the waveform */
    _Exit(EXIT_FAILURE);
}

/* True about once in 16 calls. */
static bool stalls(struct bus *bus)
{
    bus->stalls = bus->stalls * UINT64_C(6364136223846793005) + 1;
    return bus->stalls >> 60 == 0;
}

void bus_set_ip(uint32_t *port, const struct srdlab_address *address)
{
    for (size_t i = 0; i < IP_BYTES; i++)
        port[3 - i / 4] = port[3 - i / 4] << 8 | address->ip[i];
}

static struct srdlab_address get_address(const uint32_t *ip, uint16_t port)
{
    struct srdlab_address address = {.port = port};

    for (size_t i = 0; i < IP_BYTES; i++)
        address.ip[i] = (uint8_t)(ip[3 - i / 4] >> (24 - 8 * (i % 4)));
    return address;
}

static struct srdlab_event blank_event(enum srdlab_event_type type)
{
    return (struct srdlab_event){.event = type,
                                 .id = SRDLAB_NONE,
                                 .peer = SRDLAB_NONE,
                                 .immediate = SRDLAB_NONE,
                                 .written = SRDLAB_NONE};
}

static void emit(struct bus *bus, struct srdlab_event *event, struct frame *data)
{
    if (data) {
        event->data = (struct srdlab_bytes){data->bytes, data->size};
        data->size = 0;
    }
    bus->events++;
    bus->reply->emit(bus->reply, event);
}

/* Tells whether this beat ends the frame. */
static bool read_beat(struct bus *bus, const struct stream *stream, struct frame *frame)
{
    if (!*stream->tvalid || !*stream->tready)
        return false;
    if (*stream->tkeep) {
        if (frame->size == BUS_MAX_FRAME)
            give_up(bus, "gave more than 65,535 bytes without tlast");
        frame->bytes[frame->size++] = *stream->tdata;
    }
    return *stream->tlast;
}

static void read_outputs(struct bus *bus)
{
    const struct ports *ports = &bus->ports;

    if (read_beat(bus, &ports->message, &bus->message)) {
        struct srdlab_event event = blank_event(SRDLAB_RECEIVED);

        event.address = get_address(ports->message_ip, *ports->message_port);
        event.src_qp = *ports->message_src_qp;
        emit(bus, &event, &bus->message);
    }
    if (read_beat(bus, &ports->tx, &bus->packet)) {
        struct srdlab_event event = blank_event(SRDLAB_SENT);

        event.address = get_address(ports->tx_ip, *ports->tx_dest_port);
        event.source_port = *ports->tx_source_port;
        emit(bus, &event, &bus->packet);
    }
    if (*ports->completion_valid && *ports->completion_ready) {
        struct srdlab_event event = blank_event(SRDLAB_COMPLETED);

        event.id = *ports->completion_id;
        event.status = *ports->completion_status;
        emit(bus, &event, NULL);
    }
}

void bus_begin(struct bus *bus, uint64_t now, struct srdlab_reply *reply)
{
    *bus->ports.now = now;
    bus->reply = reply;
    bus->cycles = 0;
    bus->events = 0;
}

bool bus_cycle(struct bus *bus, const uint8_t *ready)
{
    const struct ports *ports = &bus->ports;
    bool takes_output = !*ports->rst && !stalls(bus);

    if (++bus->cycles > MAX_CYCLES)
        give_up(bus, "is still busy after 1,000,000 cycles");
    *ports->tx.tready = takes_output;
    *ports->message.tready = takes_output;
    *ports->completion_ready = takes_output;
    *ports->clk = 0;
    model_evaluate(bus->model);
    bool is_taken = ready && *ready;

    read_outputs(bus);
    *ports->clk = 1;
    model_evaluate(bus->model);
    return is_taken;
}

void bus_reset(struct bus *bus, uint64_t seed)
{
    bus->stalls = seed;
    bus->packet.size = 0;
    bus->message.size = 0;
    *bus->ports.rst = 1;
    for (int i = 0; i < RESET_CYCLES; i++)
        bus_cycle(bus, NULL);
    *bus->ports.rst = 0;
}

void bus_write(struct bus *bus, const struct stream *stream, struct srdlab_bytes bytes)
{
    size_t beats = bytes.size ? bytes.size : 1;

    for (size_t i = 0; i < beats; i++) {
        if (i > 0 && stalls(bus))
            bus_cycle(bus, NULL);
        *stream->tvalid = 1;
        *stream->tkeep = bytes.size > 0;
        *stream->tdata = bytes.size > 0 ? bytes.data[i] : 0;
        *stream->tlast = i + 1 == beats;
        while (!bus_cycle(bus, stream->tready))
            continue;
        *stream->tvalid = 0;
        bus->cycles = 0; /* a long frame is not a hang */
    }
}

void bus_run_until_idle(struct bus *bus)
{
    do
        bus_cycle(bus, NULL);
    while (!*bus->ports.idle);
}
