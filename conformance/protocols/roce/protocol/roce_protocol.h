/* RoCE's reliable connection, as the runner sees it. */
#ifndef ROCE_PROTOCOL_H
#define ROCE_PROTOCOL_H

#include "protocols/interface/protocol.h"
#include "protocols/roce/codec/fields.h"

extern const struct protocol roce_protocol;
extern const struct vocabulary roce_vocabulary;

struct history *roce_history(const struct packet_log *log);

#endif
