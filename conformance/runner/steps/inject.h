/* The steps in which a scripted host sends a packet. Each takes a microsecond first, so that no two
 * things that a scenario does to the IUT from outside are simultaneous. */
#ifndef STEPS_INJECT_H
#define STEPS_INJECT_H

#include "script.h"

void inject_packet(struct script *script);
void inject_raw(struct script *script);

/* Whole handshakes: one that the scripted host begins, and one that the IUT does. */
void inject_open(struct script *script);
void inject_grant(struct script *script);

#endif
