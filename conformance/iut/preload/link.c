/* The connection to the runner, and the time that it gives. */
#include "preload.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Each start is on a round time, so that a stack's own ticks fall alike in every run. */
#define ERA (UINT64_C(100000) * NANOSECONDS)

enum {
    /* A program that spins on the clock sees a microsecond pass after so many looks. */
    LOOKS_WITHOUT_TIME = 100000,
};

struct outgoing {
    struct outgoing *next;
    size_t size;
    struct preload_message message; /* the bytes follow */
};

static struct {
    int socket;
    uint64_t era;
    uint64_t now;
    unsigned looks;
    bool owes_a_reply;
    bool has_looked_for_input; /* a shell that starts the adapter never does */
    struct outgoing *first;
    struct outgoing **end;
} self = {.socket = -1, .era = ERA, .now = ERA, .end = &self.first};

bool link_is_on(void)
{
    static int is_on = -1;

    if (is_on < 0 && environ)
        is_on = getenv(PRELOAD_VARIABLE) != NULL;
    return is_on > 0;
}

uint64_t link_now(void)
{
    if (++self.looks > LOOKS_WITHOUT_TIME)
        self.now += 1000;
    return self.now;
}

static void connect_to_runner(void)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    int length =
        snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "%s", getenv(PRELOAD_VARIABLE));

    self.socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (connect(self.socket, (const struct sockaddr *)&name,
                (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length)) != 0) {
        perror("srdlab's preload library cannot reach the runner");
        _exit(EXIT_FAILURE);
    }
}

/* Once the runner has gone there is nothing left to do. */
static void tell(const void *message, size_t size)
{
    if (self.socket < 0)
        connect_to_runner();
    while (send(self.socket, message, size, MSG_NOSIGNAL) < 0) {
        if (errno != EINTR)
            _exit(EXIT_SUCCESS);
    }
}

void link_give_up(const char *why)
{
    struct {
        struct preload_message message;
        char text[128];
    } unfit = {.message.kind = PRELOAD_UNFIT};

    (void)snprintf(unfit.text, sizeof unfit.text, "%s", why);
    tell(&unfit, sizeof unfit);
    _exit(EXIT_FAILURE);
}

void link_check_thread(void)
{
    static _Thread_local bool is_main;

    if (!is_main && gettid() != getpid())
        link_give_up("a second thread of it waits or uses its sockets");
    is_main = true;
}

/* Kept until it is idle, since meanwhile the runner may be waiting for a reply. */
void link_send(struct srdlab_address to, uint16_t port, const uint8_t *bytes, size_t size)
{
    struct outgoing *datagram = calloc(1, sizeof *datagram + size);

    if (!datagram)
        link_give_up("it ran out of memory");
    datagram->size = sizeof datagram->message + size;
    datagram->message = (struct preload_message){PRELOAD_SENT, port, .address = to};
    memcpy(datagram + 1, bytes, size);
    *self.end = datagram;
    self.end = &datagram->next;
}

static void report_idle(uint64_t until)
{
    struct preload_message idle = {PRELOAD_IDLE,
                                   .time = until == FOREVER ? SRDLAB_NEVER : until - self.era};

    while (self.first) {
        struct outgoing *datagram = self.first;

        self.first = datagram->next;
        tell(&datagram->message, datagram->size);
        free(datagram);
    }
    self.end = &self.first;
    tell(&idle, sizeof idle);
}

static void await_go(void)
{
    static struct {
        struct preload_message message;
        uint8_t bytes[PRELOAD_MAX_DATAGRAM];
    } go;
    ssize_t size;

    while ((size = recv(self.socket, &go, sizeof go, 0)) < 0 && errno == EINTR)
        continue;
    if (size < (ssize_t)sizeof go.message)
        _exit(EXIT_SUCCESS);
    if (go.message.starts) {
        self.era = (self.now / ERA + 1) * ERA;
        chance_seed(go.message.seed);
    }
    if (self.era + go.message.time > self.now)
        self.now = self.era + go.message.time;
    self.looks = 0;
    self.owes_a_reply = go.message.has_request;
    if (go.message.address.port != 0)
        sockets_deliver(go.message.address, go.message.port, go.bytes,
                        (size_t)size - sizeof go.message);
    if (self.owes_a_reply)
        waits_for_real_input();
}

/* A request takes no time, so neither does any wait until the program asks for the next. */
bool link_wait(uint64_t until, bool watches_input)
{
    int cause = errno;

    link_check_thread();
    if (!watches_input && (self.owes_a_reply || !self.has_looked_for_input)) {
        self.looks += LOOKS_WITHOUT_TIME / 100;
        return false;
    }
    report_idle(until);
    await_go();
    errno = cause;
    return watches_input || !self.owes_a_reply;
}

void link_note_no_request(void)
{
    self.owes_a_reply = false;
    self.has_looked_for_input = true;
}
