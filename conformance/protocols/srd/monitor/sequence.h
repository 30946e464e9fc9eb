/* The host as a sender, within one context: PSNs, floor, window and retransmission. */
#ifndef MONITOR_SEQUENCE_H
#define MONITOR_SEQUENCE_H

#include "sender.h"

void sequence_sent(struct view *view, const struct seen *data);
void sequence_on_answer(struct view *view, const struct seen *answer);
void sequence_on_reset(struct view *view, const struct seen *reset);

#endif
