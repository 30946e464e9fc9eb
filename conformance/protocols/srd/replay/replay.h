/* Replay is no second engine: it compiles a captured flow into the text of a scenario, in which the
 * IUT takes the place of one device and the scripted hosts play the others.
 *
 * The scenario expects nothing of the capture's own outcome, which may be that of a faulty device.
 * It only stages the same circumstances, and the monitor judges what the IUT makes of them. */
#ifndef REPLAY_REPLAY_H
#define REPLAY_REPLAY_H

#include "flow.h"

/* The IUT gets the packets that went to the device, under its own tokens, PSNs, QPs and keys. */
char *replay_to_receiver(const struct flow *flow, const struct srdlab_address *device);

/* The IUT is asked to send the device's messages, and meets their losses, verdicts and delays. */
char *replay_to_sender(const struct flow *flow, const struct srdlab_address *device);

#endif
