/* Fault injection in the emulated device. A trap catches chosen send WRs, of any client, before the
 * transport sees them. The device holds each back until the client that set the trap releases
 * it. */
#ifndef SRD_TRAP_H
#define SRD_TRAP_H

#include <srd/client.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    SRD_MAX_TRAPS = 64,
};

/* A trap numbers the WRs that match its opcodes and sizes, from 1, starting when it is set. It
 * catches those numbered first, first + every, first + 2 * every and so on, up to `last`. */
struct srd_trap {
    uint64_t opcodes; /* a bit for each enum srd_opcode */
    uint64_t min_size;
    uint64_t max_size;
    uint64_t first;
    uint64_t last;
    uint64_t every;
};

/* The report of a caught WR. */
struct srd_catch {
    uint64_t id;
    uint64_t traps;          /* a bit for each trap that caught it */
    struct srd_address peer; /* all zeros if its AH is not valid */
    uint16_t dest_qp;
};

/* Stores a socket on which each message is one struct srd_catch. Traps outlast a reset. Returns
 * EBUSY if the socket has been opened before. While it is full, WRs wait in their rings until the
 * next call to the device. */
int srd_traps_open(struct srd_device *device, int *socket);

/* Sets or replaces a trap. Returns EINVAL if srd_traps_open has not been called, if the number is
 * too large, or if `every` is 0. */
int srd_trap_set(struct srd_device *device, unsigned number, const struct srd_trap *trap);

/* Releases a caught WR. With a status other than success, the WR completes with that status, and is
 * sent only if `is_sent`. Returns ENOENT if the WR has been flushed. */
int srd_catch_release(struct srd_device *device, uint64_t id, enum srd_status status, bool is_sent);

/* Calls srd_qp_set_busy on a QP of any client. Calls nest. Returns ENOENT if there is no such
 * QP. */
int srd_trap_busy(struct srd_device *device, uint16_t qp_number, bool is_busy);

#ifdef __cplusplus
}
#endif

#endif
