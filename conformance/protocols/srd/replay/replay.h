/* Replay compiles a captured flow into the text of an ordinary scenario, in which the
 * IUT takes the place of one device and the scripted hosts play the others.
 *
 * The scenario expects nothing of the capture's own outcome, which may be that of a faulty device.
 * It only recreates the same conditions, and the monitor checks what the IUT does in them. */
#ifndef REPLAY_REPLAY_H
#define REPLAY_REPLAY_H

#include "flow.h"

/* The IUT gets the packets that went to the device, under its own tokens, PSNs, QPs and keys. */
char *replay_to_receiver(const struct flow *flow, const struct srdlab_address *device);

/* The IUT is asked to send the device's messages, and gets the same losses, verdicts and delays. */
char *replay_to_sender(const struct flow *flow, const struct srdlab_address *device);

#endif
