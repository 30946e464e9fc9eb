/* libsrd-client: an application's side of the emulated offload device, srd-device.
 *
 * Link it in place of libsrd. It has the functions of <srd/srd.h> for PDs, regions, AHs, CQs, QPs,
 * WRs and counters, with their contracts; the device they work on comes from srd_client_attach, and
 * runs by itself. Addresses are pointers of this process. Posting and polling go through shared
 * memory, and the other calls wait for the device. Any thread may make any call. A forked child
 * attaches anew, and leaves its parent's objects alone. The counters are as of the latest call for
 * them. Unsolicited completions fill a CQ's ring before they count against its depth, so senders
 * get RNR that much later; a ring holds the depth rounded up to a power of two, and at least 8.
 *
 * Once the device is lost, polling completes every pending WR with SRD_INTERNAL, calls that destroy
 * still succeed, and all others give what srd_client_status gives. */
#ifndef SRD_CLIENT_H
#define SRD_CLIENT_H

#include <srd/srd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* `path` is the device's socket; "@name" is an abstract one. EACCES: the device is another user's.
 * EPERM: it cannot reach this process's memory. EPROTO: it is of another version. EUSERS: it has
 * too many clients. ENODEV, ENOMEM, or an error of connect(2). */
int srd_client_attach(const char *path, struct srd_device **device);

/* The same on a connected socket, which it takes. */
int srd_client_attach_socket(int socket, struct srd_device **device);

/* Frees every object that is left. Takes NULL. */
void srd_client_detach(struct srd_device *device);

/* 0, or why the device is lost. ENODEV: it ended. ECONNRESET: it was reset. ECONNABORTED: it
 * evicted this client for breaking its rings. ETIMEDOUT: it left a call unanswered for ten seconds.
 */
int srd_client_status(struct srd_device *device);

/* A sentence for an error of the three calls above. */
const char *srd_client_error_text(int error);

/* Its address is the one by which peers reach it. */
const struct srd_config *srd_client_config(const struct srd_device *device);

/* As at a power cut: it forgets its contexts and counters, and is lost to every client. */
int srd_client_reset(struct srd_device *device);

/* How many more send WRs the QP would take. */
uint32_t srd_qp_send_room(struct srd_qp *qp);

/* Completion events. A channel's descriptor is readable while it has an event, or the device is
 * lost. It may be made non-blocking. */
struct srd_channel;

/* ENOMEM. */
int srd_channel_create(struct srd_device *device, struct srd_channel **channel);

/* EBUSY while a CQ is bound to it. */
int srd_channel_destroy(struct srd_channel *channel);

int srd_channel_descriptor(const struct srd_channel *channel);

/* Waits for an event, and gives its CQ's cookie; that CQ may since have been destroyed. EAGAIN if
 * the descriptor is non-blocking. */
int srd_channel_take(struct srd_channel *channel, uint64_t *cookie);

/* EINVAL: it is bound already, or the channel is another device's. */
int srd_cq_bind(struct srd_cq *cq, struct srd_channel *channel, uint64_t cookie);

/* The next completion to reach the CQ brings one event. Poll after arming, for earlier ones. One
 * that arrives during the arming may bring the event even though it has been polled. */
void srd_cq_arm(struct srd_cq *cq);

#ifdef __cplusplus
}
#endif

#endif
