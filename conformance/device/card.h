/* The emulated device: the reference engine on UDP sockets, serving its clients in one thread. */
#ifndef DEVICE_CARD_H
#define DEVICE_CARD_H

#include <srd/srd.h>

struct card;

struct card_options {
    struct srd_config config;
    struct srd_address public_address; /* by which peers reach it; with port 0 it is its own */
    int listener;                      /* or -1 */
    int client;                        /* a connected one, whose leaving ends the device; or -1 */
    int signals;                       /* ends the device once it is readable */
};

/* Gives 0 or an errno value, as does the next. */
int card_open(const struct card_options *options, struct card **card);

/* Until it is told to end. */
int card_run(struct card *card);

void card_close(struct card *card);

#endif
