/* The steps in which a scripted host sends a packet. */
#ifndef SRD_INJECT_H
#define SRD_INJECT_H

#include "runner/steps/script.h"

void inject_packet(struct script *script);
void inject_raw(struct script *script);

/* Whole handshakes: one that the scripted host begins, and one that the IUT does. */
void inject_open(struct script *script);
void inject_grant(struct script *script);

#endif
