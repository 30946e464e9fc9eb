/* Usage: bench-transfer TRANSPORT SENDER RECEIVER MESSAGES SIZE DEPTH DELAY RETRY-COUNT
 *
 * Sends the messages from one address of this host to another, and prints one line:
 *
 *     finished|stalled|gave-up DELIVERED TIME BUSY SILENCE
 *
 * TIME runs from the first post to the last delivery, and SILENCE from there until the transport
 * gave up or was left. BUSY is how long the processor worked in both. All are in nanoseconds.
 *
 * A send's completion means an ACK to RoCE and SRD, but only a copy to iWARP and TCP. So DEPTH is
 * kept here: each delivery lets the sender post one more message, DELAY later. */
#include "transfer.h"

#include "guest_clock.h"

#include "common/address.h"
#include "common/monotonic.h"
#include "common/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

/* More than 70 of RoCE's timeouts, and four of TCP's. */
#define STALL (5 * SECOND)
/* For the last ACKs, and for whatever is sent again because one of them is lost. */
#define LINGER SECOND

enum {
    MAX_RETRY_COUNT = 7,
};

static const struct transport *transport;
static uint64_t depth;
static uint64_t delay;
static uint32_t posted;
static uint32_t delivered;
static bool has_arrived[MAX_MESSAGES + 1];
static uint64_t delivery_times[MAX_MESSAGES + 1]; /* in the order of arrival */

uint32_t transfer_length(const struct transfer *transfer, uint32_t number)
{
    return number == 0 ? sizeof number : transfer->size;
}

uint8_t *transfer_slot(const struct transfer *transfer, enum end end, uint32_t number)
{
    size_t offset = number == 0 ? 0 : sizeof number + (size_t)(number - 1) * transfer->size;

    return transfer->buffers[end] + offset;
}

void transfer_deliver(const struct transfer *transfer, const uint8_t *message, uint32_t length)
{
    uint32_t number;

    memcpy(&number, message, sizeof number);
    if (number >= posted || length != transfer_length(transfer, number) ||
        memcmp(message, transfer_slot(transfer, SENDER, number), length) != 0)
        sample_fail("%s delivered a message that was not sent", transport->name);
    if (has_arrived[number])
        sample_fail("%s delivered message %" PRIu32 " twice", transport->name, number);
    has_arrived[number] = true;
    delivery_times[delivered++] = monotonic_now();
}

static void make_messages(struct transfer *transfer)
{
    size_t total = (size_t)transfer->count * transfer->size;

    transfer->buffers[SENDER] = g_malloc(total);
    transfer->buffers[RECEIVER] = g_malloc0(total);
    for (size_t i = 0; i < total; i++)
        transfer->buffers[SENDER][i] = (uint8_t)(i * i >> 8);
    for (uint32_t number = 0; number < transfer->count; number++)
        memcpy(transfer_slot(transfer, SENDER, number), &number, sizeof number);
}

/* When the next message may be posted. The greeting's delivery opens the whole window. */
static uint64_t next_post(const struct transfer *transfer)
{
    uint64_t awaited = posted > depth ? posted - depth : 0;

    if (posted == 0)
        return 0;
    if (posted == transfer->count || awaited >= delivered)
        return NEVER;
    return delivery_times[awaited] + delay;
}

static void sleep_until(struct transfer *transfer, uint64_t time)
{
    uint64_t wait = time_since(monotonic_now(), time);

    ppoll(transfer->watches, ENDS,
          &(struct timespec){(time_t)(wait / SECOND), (long)(wait % SECOND)}, NULL);
}

/* Runs until `goal` messages have arrived, or none has for `patience`. Posts none beyond those. */
static void run(struct transfer *transfer, uint32_t goal, uint64_t patience)
{
    uint64_t start = monotonic_now();

    for (;;) {
        while (posted < goal && next_post(transfer) <= monotonic_now())
            transport->send(transfer, posted++);
        uint64_t due = transport->work(transfer);
        uint64_t end = (delivered ? delivery_times[delivered - 1] : start) + patience;

        if (delivered == goal || transfer->has_given_up || monotonic_now() >= end)
            return;
        if (posted < goal)
            due = MIN(due, next_post(transfer));
        sleep_until(transfer, MIN(due, end));
    }
}

static void measure(struct transfer *transfer)
{
    uint64_t answers = guest_host_answers();
    uint64_t idle = guest_idle_time();
    uint64_t start = MAX(monotonic_now(), next_post(transfer));
    uint64_t from = monotonic_now();

    run(transfer, transfer->count, STALL);
    uint64_t end = monotonic_now();
    uint64_t last = MAX(start, delivery_times[delivered - 1]);
    uint64_t busy = time_since(guest_idle_time() - idle, end - from);
    const char *outcome = transfer->has_given_up ? "gave-up" : "stalled";

    if (delivered == transfer->count) {
        outcome = "finished";
        run(transfer, UINT32_MAX, LINGER);
    }
    if (guest_host_answers() != answers)
        sample_fail("the guest waited for its host during the transfer, which distorts its clock");
    printf("%s %" PRIu32 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", outcome, delivered - 1,
           last - start, busy, end - last);
}

static bool read_arguments(char **words, struct transfer *transfer)
{
    const struct transport *all[] = {&srd_transport, &roce_transport, &iwarp_transport,
                                     &tcp_transport};
    uint64_t messages;
    uint64_t size;
    uint64_t retry_count;

    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        if (text_is(words[0], all[i]->name))
            transport = all[i];
    }
    if (!transport || !address_parse_socket_name(words[1], &transfer->addresses[SENDER]) ||
        !address_parse_socket_name(words[2], &transfer->addresses[RECEIVER]) ||
        !units_count(words[3], MAX_MESSAGES, &messages, NULL) || messages == 0 ||
        !units_count(words[4], MAX_SIZE, &size, NULL) || size < sizeof(uint32_t) ||
        !units_count(words[5], MAX_MESSAGES, &depth, NULL) || depth == 0 ||
        !units_time(words[6], 1, &delay, NULL) ||
        !units_count(words[7], MAX_RETRY_COUNT, &retry_count, NULL))
        return false;
    transfer->count = (uint32_t)messages + 1;
    transfer->size = (uint32_t)size;
    transfer->retry_count = (uint8_t)retry_count;
    return true;
}

int main(int argc, char **argv)
{
    static struct transfer transfer;

    if (argc != 9 || !read_arguments(argv + 1, &transfer))
        sample_fail("usage: %s srd|roce|iwarp|tcp SENDER RECEIVER MESSAGES SIZE DEPTH DELAY "
                    "RETRY-COUNT",
                    argv[0]);
    make_messages(&transfer);
    transport->open(&transfer);
    /* The program and its libraries are files of the host's, so read all their pages now. */
    sample_require(mlockall(MCL_CURRENT) == 0, "mlockall");
    run(&transfer, 1, STALL);
    if (delivered == 0)
        sample_fail("%s did not deliver the greeting", transport->name);
    measure(&transfer);
    return 0;
}
