/* The IUTs' own network, such as a cloud's, which the runner neither sees nor impairs. Each host
 * is known by the address that it gives when it is configured. */
#ifndef WALL_UNSEEN_H
#define WALL_UNSEEN_H

#include "wall/medium.h"

struct medium *unseen_open(const struct layout *layout);

#endif
