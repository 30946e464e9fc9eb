/* Why the network dropped a packet. */
#ifndef MODEL_DROP_H
#define MODEL_DROP_H

enum drop_cause {
    DROP_LOSS, /* the random loss of a netem or a port */
    DROP_TRACE,
    DROP_QUEUE_FULL,
    DROP_LINK_DOWN,
    DROP_TOO_BIG,
    DROP_NO_ROUTE,
    DROP_CAUSES,
};

/* As scenarios, transcripts and reports spell them. It ends with NULL. */
extern const char *const drop_cause_names[];

#endif
