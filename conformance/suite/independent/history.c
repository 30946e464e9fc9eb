#include "history.h"

enum {
    ATTEMPTS = 256
};

uint8_t history_add(struct history *history, uint64_t now)
{
    if (history->count == 0)
        history->first = now;
    history->recent[history->count % HISTORY_LENGTH] = now;
    return (uint8_t)history->count++;
}

uint64_t history_latest(const struct history *history)
{
    return history->recent[(history->count - 1) % HISTORY_LENGTH];
}

bool history_find(const struct history *history, uint64_t attempt, uint64_t *sent_at)
{
    *sent_at = history->first;
    if (attempt >= history->count || attempt + ATTEMPTS < history->count)
        return false;
    if (attempt + HISTORY_LENGTH < history->count)
        return attempt == 0;
    *sent_at = history->recent[attempt % HISTORY_LENGTH];
    return true;
}
