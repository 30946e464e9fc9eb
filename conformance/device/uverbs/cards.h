/* Which cards this process sees, as its environment says. */
#ifndef UVERBS_CARDS_H
#define UVERBS_CARDS_H

#include "device/abi/uverbs.h"

#include <stdbool.h>

/* Returns a bit for each. If the environment is wrong, it says so once and returns 0. */
uint64_t cards_chosen(void);

/* Returns the number of the card whose device node that path names, or -1. */
int cards_node_at(const char *path);

bool cards_is_chosen(int card);

#endif
