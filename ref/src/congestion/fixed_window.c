#include "congestion/fixed_window.h"

#include "support/number.h"

static void start(const struct srd_cc_call *call, const struct srd_handshake *handshake)
{
    struct srd_fixed_window *window = call->state;

    (void)handshake;
    window->largest = 0;
    call->limits->cwnd = call->setup->max_packet;
}

static void on_send(const struct srd_cc_call *call, uint32_t size, bool was_idle)
{
    struct srd_fixed_window *window = call->state;

    (void)was_idle;
    window->largest = (uint32_t)srd_max(window->largest, size);
    call->limits->cwnd = (uint64_t)call->setup->config->fixed_window * window->largest;
}

const struct srd_cc_algorithm srd_fixed_window_algorithm = {.start = start, .on_send = on_send};
