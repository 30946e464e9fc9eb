#include "message.h"

#include "support/bytes.h"

#include <string.h>

enum {
    FLAG_ANSWER = 1,
    KNOWN_MODES = MODE_TCP | MODE_UDP | MODE_UDP_UNORDERED,
};

static const char *decode_hello(const uint8_t *bytes, struct message *message)
{
    message->wants_answer = bytes[1] & FLAG_ANSWER;
    message->mtu = get16(bytes + 2);
    message->mode = bytes[4] & KNOWN_MODES;
    return message->mtu >= MESSAGE_LEAST_MTU && message->mode & MODE_TCP ? NULL : "field";
}

static const char *decode_inner(const uint8_t *bytes, size_t size, struct message *message)
{
    static const char *const causes[] = {
        [IP_BAD_HEADER] = "ip", [IP_FRAGMENT] = "fragment", [IP_OTHER_PROTOCOL] = "protocol"};
    enum ip_problem problem = ip_parse(bytes, size, &message->inner);

    if (problem == IP_FITS && message->type == MESSAGE_UNORDERED &&
        message->inner.protocol != IP_UDP)
        problem = IP_OTHER_PROTOCOL;
    return causes[problem];
}

const char *message_decode(const uint8_t *bytes, size_t size, struct message *message)
{
    if (size < MESSAGE_HEADER)
        return "short";
    if (bytes[0] < MESSAGE_HELLO || bytes[0] > MESSAGE_UNORDERED)
        return "type";
    *message = (struct message){.type = bytes[0]};
    if (message->type == MESSAGE_HELLO)
        return decode_hello(bytes, message);
    if (message->type == MESSAGE_PROBE || message->type == MESSAGE_BYE)
        return NULL;
    if (message->type == MESSAGE_ORDERED) {
        message->lag = get16(bytes + 2);
        message->flow = get32(bytes + 4);
        message->sequence = get32(bytes + 8);
    }
    return decode_inner(bytes + MESSAGE_HEADER, size - MESSAGE_HEADER, message);
}

void message_encode(const struct message *message, uint8_t header[MESSAGE_HEADER])
{
    memset(header, 0, MESSAGE_HEADER); /* SRD-TUN-1 */
    header[0] = (uint8_t)message->type;
    if (message->type == MESSAGE_HELLO) {
        header[1] = message->wants_answer ? FLAG_ANSWER : 0;
        put16(header + 2, message->mtu);
        header[4] = message->mode;
    } else if (message->type == MESSAGE_ORDERED) {
        put16(header + 2, message->lag);
        put32(header + 4, message->flow);
        put32(header + 8, message->sequence);
    }
}
