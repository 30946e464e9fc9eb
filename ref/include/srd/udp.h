/* A libsrd device on Linux UDP sockets, in the application's own thread.
 *
 * It listens on the service port and sends from one more socket for each path. Addresses in WRs and
 * regions are pointers of this process. Nothing happens between calls of srd_udp_poll, so call it
 * often: a peer gives up on a device that is silent for its deadline.
 */
#ifndef SRD_UDP_H
#define SRD_UDP_H

#include <srd/srd.h>

#ifdef __cplusplus
extern "C" {
#endif

struct srd_udp;

/* Reads "192.0.2.1", "192.0.2.1:7373", "::1" or "[::1]:7373". EINVAL. */
int srd_address_parse(const char *text, struct srd_address *address);

/* The defaults, with timers that allow for an operating system's scheduling, and with bursts and a
 * short ack_delay, which save system calls. It is inline, so that the struct has the caller's
 * layout. */
static inline void srd_udp_config_init(struct srd_config *config)
{
    const struct srd_config defaults = SRD_CONFIG_DEFAULT;

    *config = defaults;
    config->mtu = 1500;
    config->burst = 64;
    config->ack_delay = 100 * SRD_US;
    config->rto_min = 5 * SRD_MS;
    config->queue_delay = SRD_MS;
}

/* Sets the address (with port 0) and the MTU to those by which this host reaches `peer`. Sends
 * nothing. Errors are those of connect(2). */
int srd_udp_config_toward(struct srd_config *config, const struct srd_address *peer);

/* The address is one of this host's, and not the wildcard, since peers know a device by it. Port 0
 * takes a free one. EINVAL, ENOMEM, or an error of socket(2) or bind(2). */
int srd_udp_open(const struct srd_config *config, struct srd_udp **udp);

/* For a device that works for other processes. */
struct srd_udp_host {
    void *context; /* The first argument of each function. */
    /* As in srd_env. */
    bool (*read)(void *context, void *owner, uint64_t address, void *to, size_t size);
    bool (*write)(void *context, void *owner, uint64_t address, const void *from, size_t size);
    /* Called after each look at the socket, before the device gets what came. It may post WRs. */
    void (*before_input)(void *context);
};

int srd_udp_open_hosted(const struct srd_config *config, const struct srd_udp_host *host,
                        struct srd_udp **udp);

/* Readable when a packet has come, for a caller that waits by itself, until srd_device_deadline. */
int srd_udp_descriptor(const struct srd_udp *udp);

/* Destroys the device too. Takes NULL. */
void srd_udp_close(struct srd_udp *udp);

struct srd_device *srd_udp_device(const struct srd_udp *udp);

/* With the port that it got. */
const struct srd_address *srd_udp_address(const struct srd_udp *udp);

/* Sends what is due, waits up to `timeout` for a packet or a timer, and handles those. Poll the CQs
 * afterwards. A packet that the kernel refuses counts as lost. Errors are those of recvmmsg(2). */
int srd_udp_poll(struct srd_udp *udp, srd_time timeout);

/* The clock that the device runs on. */
srd_time srd_udp_now(void);

#ifdef __cplusplus
}
#endif

#endif
