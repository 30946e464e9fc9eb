#include "input.h"

static const uint8_t *next;
static size_t left;

void input_start(const uint8_t *data, size_t size)
{
    next = data;
    left = size;
}

bool input_has_ended(void)
{
    return left == 0;
}

uint64_t input_take(size_t size)
{
    uint64_t value = 0;

    for (; size > 0 && left > 0; size--, left--)
        value = value << 8 | *next++;
    return value;
}

uint64_t input_number(void)
{
    uint64_t first = input_take(1);

    return first < 0xF0 ? first : first < 0xFC ? input_take(2) : input_take(8);
}
