/* Says which message a failure in the service profile is about, and what the network did to its
 * packets. Each function appends whole lines to the failure's text, each after a line break. */
#ifndef TESTBED_EXPLAIN_H
#define TESTBED_EXPLAIN_H

#include "datagram_log.h"
#include "message_log.h"

struct evidence {
    struct message_log *messages;
    struct datagram_log datagrams;
    bool sees_packets; /* false if the IUTs use a network of their own */
};

enum message_state {
    MESSAGE_UNDELIVERED,
    MESSAGE_PENDING, /* its outcome is not known yet */
    MESSAGE_FAILED,
};

void explain_message(GString *text, const struct evidence *evidence, uint64_t id);

/* Explains the first and the last message in that state. It takes those that were posted since the
 * latest `mark` step, if there are any. Gives false if no message is in that state. */
bool explain_messages(GString *text, const struct evidence *evidence, enum message_state state);

/* For bytes that a host delivered and nobody sent. Explains the message that they are in part. */
void explain_damage(GString *text, const struct evidence *evidence, const struct host *receiver,
                    struct srdlab_bytes delivered);

/* Says what became of the datagrams since that time, both ways between the host and the peer of its
 * latest message. `otherwise` is the peer if it has posted none. */
void explain_traffic(GString *text, const struct evidence *evidence, const struct host *host,
                     const struct host *otherwise, uint64_t since);

#endif
