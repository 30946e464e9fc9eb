/* Faults on demand in the emulated device. A trap catches chosen send WRs, of any client, before
 * the engine sees them. The client that set it then says what becomes of each. */
#ifndef SRD_TRAP_H
#define SRD_TRAP_H

#include <srd/client.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    SRD_MAX_TRAPS = 64,
};

/* From when it is set, it counts from 1 the WRs of these opcodes and sizes. It catches the `first`,
 * and `every` so many after that, up to the `last`. */
struct srd_trap {
    uint64_t opcodes; /* a bit for each enum srd_opcode */
    uint64_t min_size;
    uint64_t max_size;
    uint64_t first;
    uint64_t last;
    uint64_t every;
};

struct srd_catch {
    uint64_t id;
    uint64_t traps;          /* a bit for each that caught it */
    struct srd_address peer; /* all zeros if its AH is not valid */
    uint16_t dest_qp;
};

/* Gives a socket with one struct srd_catch in each message. Traps outlast a reset. EBUSY: it has
 * been opened before. While the socket is full, WRs wait in their rings for the next call. */
int srd_traps_open(struct srd_device *device, int *socket);

/* EINVAL: they are not open, the number is too large, or `every` is 0. */
int srd_trap_set(struct srd_device *device, unsigned number, const struct srd_trap *trap);

/* Lets the WR go on. A status other than success replaces its own, and then it is sent only if
 * `is_sent`. ENOENT: it has been flushed. */
int srd_catch_release(struct srd_device *device, uint64_t id, enum srd_status status, bool is_sent);

/* srd_qp_set_busy for any client's QP. Calls nest. ENOENT. */
int srd_trap_busy(struct srd_device *device, uint16_t qp_number, bool is_busy);

#ifdef __cplusplus
}
#endif

#endif
