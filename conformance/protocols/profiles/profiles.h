/* The protocol of each profile. */
#ifndef PROFILES_PROFILES_H
#define PROFILES_PROFILES_H

#include "protocols/interface/protocol.h"

const struct protocol *protocol_of(enum profile profile);

#endif
