/* Usage: PROGRAM server|client stream|ping OWN OTHER SIZE MTU TIME PAUSE
 *
 * Each end prints "ready" once it is open. The server of a stream then prints the number of
 * messages that it received per second. The client of a ping prints each round trip in
 * microseconds, and "unanswered" if a request is still without a reply at the end. The other end
 * runs until it is killed.
 *
 * PAUSE is the time between requests. With a PAUSE of 0 both ends busy-poll; with any other, in
 * either mode, they sleep when they can. */
#include "peer.h"

#include "common/address.h"
#include "common/monotonic.h"
#include "common/text.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#define LAST_REPLY_WAIT (2 * SECOND)

enum {
    BYTES_IN_FLIGHT = 1 << 20,
    MAX_DEPTH = 1024,
    WARM_UP_DIVISOR = 5,
    SPARE_SECONDS = 60,
};

_Alignas(64) uint8_t peer_outgoing[PEER_MAX_SIZE];
_Alignas(64) uint8_t peer_incoming[PEER_MAX_SIZE];

struct plan {
    uint64_t time;
    uint64_t pause;
};

void peer_enlarge_buffers(int udp)
{
    const int room = PEER_SOCKET_BUFFER;

    setsockopt(udp, SOL_SOCKET, SO_RCVBUF, &room, sizeof room);
    setsockopt(udp, SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
}

int peer_socket(const struct peer_config *config, int type)
{
    int fd = socket(AF_INET, type | SOCK_NONBLOCK, 0);

    if (type == SOCK_DGRAM) /* TCP tunes its own */
        peer_enlarge_buffers(fd);
    sample_require(bind(fd, (const struct sockaddr *)&config->own, sizeof config->own) == 0,
                   "bind");
    return fd;
}

/* Waits until a message has arrived or the time is `end`, and returns how many arrived. */
static uint64_t receive_by(struct plan plan, uint64_t end)
{
    uint64_t count = 0;

    for (uint64_t left; count == 0 && (left = time_since(monotonic_now(), end)) > 0;)
        count = peer_work(plan.pause ? left : 0);
    return count;
}

static void send_one(struct plan plan)
{
    while (!peer_send())
        peer_work(plan.pause);
}

static _Noreturn void send_stream(struct plan plan)
{
    for (;;) {
        for (int i = 0; i < MAX_DEPTH && peer_send(); i++)
            continue;
        peer_work(plan.pause);
    }
}

static uint64_t count_for(struct plan plan, uint64_t time)
{
    uint64_t sum = 0;

    for (uint64_t end = monotonic_now() + time; monotonic_now() < end;)
        sum += receive_by(plan, end);
    return sum;
}

static void receive_stream(struct plan plan)
{
    receive_by(plan, monotonic_now() + LAST_REPLY_WAIT);
    count_for(plan, plan.time / WARM_UP_DIVISOR);
    printf("%f\n", (double)count_for(plan, plan.time) * SECOND / (double)plan.time);
}

static _Noreturn void echo(struct plan plan)
{
    for (;;) {
        for (uint64_t count = peer_work(plan.pause ? SECOND : 0); count > 0; count--)
            send_one(plan);
    }
}

static void ping(struct plan plan)
{
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(uint64_t));
    uint64_t warm = monotonic_now() + plan.time / WARM_UP_DIVISOR;
    uint64_t end = warm + plan.time;
    bool is_answered = true;

    for (uint64_t start; is_answered && ((start = monotonic_now()) < end || times->len == 0);) {
        send_one(plan);
        is_answered = receive_by(plan, MAX(monotonic_now(), end) + LAST_REPLY_WAIT) > 0;
        uint64_t taken = monotonic_now() - start;

        if (is_answered && start >= warm)
            g_array_append_val(times, taken);
        if (plan.pause)
            count_for(plan, plan.pause);
    }
    for (guint i = 0; i < times->len; i++)
        printf("%.3f\n", (double)*AT(times, uint64_t, i) / MICROSECOND);
    if (!is_answered)
        puts("unanswered");
}

int main(int argc, char **argv)
{
    struct peer_config config;
    struct plan plan;
    uint64_t size;
    uint64_t mtu;

    if (argc != 9 || !address_parse_socket_name(argv[3], &config.own) ||
        !address_parse_socket_name(argv[4], &config.other) ||
        !units_count(argv[5], PEER_MAX_SIZE, &size, NULL) || size == 0 ||
        !units_count(argv[6], UINT16_MAX, &mtu, NULL) ||
        !units_time(argv[7], 1, &plan.time, NULL) || !units_time(argv[8], 1, &plan.pause, NULL))
        sample_fail("usage: %s server|client stream|ping OWN OTHER SIZE MTU TIME PAUSE", argv[0]);
    config.is_server = text_is(argv[1], "server");
    config.is_stream = text_is(argv[2], "stream");
    config.size = (uint32_t)size;
    config.mtu = (uint32_t)mtu;
    config.depth = (uint32_t)MIN(BYTES_IN_FLIGHT / size, MAX_DEPTH);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm((unsigned)(2 * plan.time / SECOND) + SPARE_SECONDS);
    peer_open(&config);
    sample_require(puts("ready") >= 0 && fflush(stdout) == 0, "standard output");
    if (config.is_stream)
        (config.is_server ? receive_stream : send_stream)(plan);
    else
        (config.is_server ? echo : ping)(plan);
    return 0;
}
