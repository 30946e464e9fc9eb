#include "roce_protocol.h"
struct history *roce_history(const struct packet_log *log)
{
    static const struct history_words words = {
        "Packets", "PSN", "Round trip", "Goodput", {"sent", "resent", "x", "accepted", "NAK"}};
    return history_new(&words, log->most_rows);
}
