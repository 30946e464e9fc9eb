/* Replay is no second engine: it compiles a captured flow into the text of a scenario, in which the
 * scripted peer plays one device and the IUT takes the other's place. */
#ifndef CAPTURE_REPLAY_H
#define CAPTURE_REPLAY_H

#include "capture/flow.h"

/* The IUT gets the captured packets, under its own token, PSNs, QP numbers and keys. */
char *replay_to_receiver(const struct flow *flow);

/* The IUT is asked to send the captured messages, and meets their losses, verdicts and delays. */
char *replay_to_sender(const struct flow *flow);

/* For those two: a scenario's first lines, and a packet's bytes and immediate data as arguments. */
GString *replay_begin(const struct flow *flow, const char *role);
void replay_append_content(GString *text, const struct wire_packet *packet);

#endif
