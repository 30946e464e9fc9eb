/* Clocks a model: drives its handshakes, and turns what comes out of it into srdlab's events. */
#ifndef VERILOG_BUS_H
#define VERILOG_BUS_H

#include "model.h"

#include <srdlab/iut.h>

#define BUS_MAX_FRAME 65535

struct frame {
    uint8_t bytes[BUS_MAX_FRAME];
    size_t size;
};

struct bus {
    struct model *model;
    struct ports ports;
    struct srdlab_reply *reply; /* that of the current request */
    uint64_t cycles, events;    /* since bus_begin */
    uint64_t stalls;            /* a PRNG, which decides when a handshake is held up */
    struct frame packet, message;
};

void bus_begin(struct bus *bus, uint64_t now, struct srdlab_reply *reply);
void bus_reset(struct bus *bus, uint64_t seed);

/* One clock cycle. Tells whether the input that `ready` belongs to was taken; it may be NULL. */
bool bus_cycle(struct bus *bus, const uint8_t *ready);

void bus_write(struct bus *bus, const struct stream *stream, struct srdlab_bytes bytes);
void bus_run_until_idle(struct bus *bus);
void bus_set_ip(uint32_t *port, const struct srdlab_address *address);

#endif
