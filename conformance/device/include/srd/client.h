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

/* Attaches over a connected socket, of which it takes ownership. */
int srd_client_attach_socket(int socket, struct srd_device **device);

/* Disconnects, and frees every object that is left. `device` may be NULL. */
void srd_client_detach(struct srd_device *device);

/* Returns 0, or why the device is lost. ENODEV: it exited. ECONNRESET: it was reset. ECONNABORTED:
 * it evicted this client for corrupting its rings. ETIMEDOUT: it left a call unanswered for ten
 * seconds. */
int srd_client_status(struct srd_device *device);

/* Describes an error of srd_client_attach, srd_client_attach_socket or srd_client_status. */
const char *srd_client_error_text(int error);

/* Returns the device's configuration. The address in it is the one by which peers reach the
 * device. */
const struct srd_config *srd_client_config(const struct srd_device *device);

/* Resets the device, as a power cut would: it forgets its contexts and counters, and is lost to
 * every client. */
int srd_client_reset(struct srd_device *device);

/* Returns how many more send WRs the QP would take. */
uint32_t srd_qp_send_room(struct srd_qp *qp);

/* Completion events. A channel's descriptor is readable while it has an event, or the device is
 * lost. It may be made non-blocking. */
struct srd_channel;

/* Returns 0 or ENOMEM. */
int srd_channel_create(struct srd_device *device, struct srd_channel **channel);

/* Returns EBUSY while a CQ is bound to the channel. */
int srd_channel_destroy(struct srd_channel *channel);

int srd_channel_descriptor(const struct srd_channel *channel);

/* Waits for an event, and returns its CQ's cookie; that CQ may since have been destroyed. EAGAIN if
 * the descriptor is non-blocking. */
int srd_channel_take(struct srd_channel *channel, uint64_t *cookie);

/* Sends the CQ's events to the channel. Returns EINVAL if the CQ is already bound, or if the
 * channel belongs to another device. */
int srd_cq_bind(struct srd_cq *cq, struct srd_channel *channel, uint64_t cookie);

/* Arms the CQ, so that its next completion raises one event. Poll after arming, to find earlier
 * completions. One that arrives during the call may raise the event even though it has been
 * polled. */
void srd_cq_arm(struct srd_cq *cq);

#ifdef __cplusplus
}
#endif

#endif
