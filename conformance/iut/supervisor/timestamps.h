/* The kernel stamps a datagram with the real time of its arrival. This puts the virtual time in its
 * place, in the control messages of SO_TIMESTAMP, SO_TIMESTAMPNS and SO_TIMESTAMPING. */
#ifndef SUPERVISOR_TIMESTAMPS_H
#define SUPERVISOR_TIMESTAMPS_H

#include "state.h"

/* Call it just before a datagram is delivered. */
void timestamps_note_arrival(struct supervisor *supervisor);

/* Call it for a call that is about to receive. */
void timestamps_watch(struct thread *thread);

call_handler_fn on_setsockopt;

#endif
