#include "card.h"

#include "door.h"
#include "objects.h"
#include "rings.h"
#include "traps.h"

#include <errno.h>
#include <poll.h>
#include <srd/udp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MAX_TENANTS = 256,
    /* In the list that it waits on; two for each tenant follow. */
    WATCH_NETWORK = 0,
    WATCH_LISTENER,
    WATCH_SIGNALS,
    WATCH_PARENT,
    WATCH_TENANTS,
};

struct card {
    struct card_options options;
    struct srd_udp *udp;
    struct tenant *tenants[MAX_TENANTS];
    size_t count;
    int parent; /* its first client's connection after a reset, which it still ends with; or -1 */
    struct door door;
    struct traps traps;
    bool wants_reset;
    bool has_ended;
};

/* Before any packet, so that a receive WR which was posted before that was sent is there for it. */
static void take_all_work(void *context)
{
    struct card *card = context;

    for (size_t i = 0; i < card->count; i++)
        rings_take_work(card->tenants[i]);
}

static int start_engine(struct card *card)
{
    const struct srd_udp_host host = {card, memory_read, memory_write, take_all_work};
    int error = srd_udp_open_hosted(&card->options.config, &host, &card->udp);

    if (!error)
        card->options.config.address = *srd_udp_address(card->udp);
    return error;
}

/* Takes the socket. */
static void admit(struct card *card, int socket)
{
    struct visitor visitor;
    int error = card->count < MAX_TENANTS ? door_identify(socket, &visitor) : EUSERS;
    struct tenant *tenant = error ? NULL : calloc(1, sizeof *tenant);

    if (!tenant) {
        if (!error && visitor.process >= 0)
            close(visitor.process);
        door_refuse(socket, error ? error : ENOMEM);
        close(socket);
        return;
    }
    tenant->engine = srd_udp_device(card->udp);
    tenant->traps = &card->traps;
    tenant->socket = socket;
    tenant->memory = (struct memory){.file = -1, .pid = visitor.pid};
    tenant->process = visitor.process;
    card->tenants[card->count++] = tenant;
}

/* Only if that need not wait, since a client can cause any number of these. */
static void report_offence(const struct tenant *tenant)
{
    struct pollfd log = {STDERR_FILENO, POLLOUT, 0};

    if (poll(&log, 1, 0) == 1 && log.revents == POLLOUT)
        (void)fprintf(stderr, "srd-device: evicted process %d: %s\n", (int)tenant->memory.pid,
                      tenant->offence);
}

static void dismiss(struct card *card, size_t index, enum abi_outcome outcome)
{
    struct tenant *tenant = card->tenants[index];

    if (tenant->offence)
        report_offence(tenant);
    /* Before its channels close, which wakes those who will ask why. */
    if (tenant->page)
        atomic_store(&tenant->page->outcome, outcome);
    objects_destroy_all(tenant);
    if (tenant->page)
        munmap(tenant->page, sizeof *tenant->page);
    card->has_ended |= tenant->socket == card->options.client;
    memory_close(&tenant->memory);
    if (tenant->process >= 0)
        close(tenant->process);
    close(tenant->socket);
    free(tenant);
    card->tenants[index] = card->tenants[--card->count];
}

int card_open(const struct card_options *options, struct card **card)
{
    *card = calloc(1, sizeof **card);
    if (!*card)
        return ENOMEM;
    (*card)->options = *options;
    (*card)->parent = -1;
    traps_init(&(*card)->traps);
    (*card)->door = door_open(options->listener);
    int error = start_engine(*card);

    if (!error && options->client >= 0) {
        admit(*card, options->client);
        (*card)->has_ended = (*card)->count == 0;
    }
    return error;
}

void card_close(struct card *card)
{
    if (!card)
        return;
    while (card->count > 0)
        dismiss(card, 0, ABI_ATTACHED);
    srd_udp_close(card->udp);
    door_close(&card->door);
    free(card);
}

static int greet(const struct card *card, struct call *call, int *file)
{
    struct tenant *tenant = call->tenant;
    int memory = *file;

    if (tenant->page || call->request.value != ABI_VERSION)
        return EPROTO;
    *file = -1;
    int error = memory_connect(&tenant->memory, memory, call->request.address);

    if (error)
        return error;
    tenant->page = memory_share(sizeof *tenant->page, &call->descriptor);
    if (!tenant->page)
        return ENOMEM;
    tenant->memory.is_withdrawn = &tenant->page->has_given_up;
    call->reply.config = card->options.config;
    if (card->options.public_address.port != 0)
        call->reply.config.address = card->options.public_address;
    return 0;
}

static int arrange_fault(struct card *card, struct call *call)
{
    const struct abi_request *request = &call->request;

    if (request->op == ABI_OPEN_TRAPS)
        return traps_open(&card->traps, &call->descriptor);
    if (request->op == ABI_SET_TRAP)
        return traps_set(&card->traps, request->handle, &request->trap);
    if (request->op == ABI_RELEASE)
        return traps_release(&card->traps, request->cookie, request->value, request->handle);
    for (size_t i = 0; i < card->count && request->op == ABI_SET_BUSY; i++) {
        if (objects_set_busy(card->tenants[i], request->number, request->value))
            return 0;
    }
    return ENOENT;
}

static int carry_out(struct card *card, struct call *call, int *file)
{
    if (call->request.op == ABI_HELLO)
        return greet(card, call, file);
    if (!call->tenant->page)
        return EPROTO;
    /* What it posted before it asked comes first, and so does sending that. */
    rings_take_all_work(call->tenant);
    srd_udp_poll(card->udp, 0);
    if (call->request.op == ABI_COUNTERS)
        call->reply.counters = *srd_device_counters(call->tenant->engine);
    else if (call->request.op == ABI_RESET && call->request.value == ABI_RESET_WORD)
        card->wants_reset = true;
    else if (call->request.op >= ABI_OPEN_TRAPS && call->request.address == ABI_FAULT_WORD)
        return arrange_fault(card, call);
    else
        return objects_call(call);
    return 0;
}

/* One message, so that no client can keep the others waiting. */
static void listen_to(struct card *card, struct tenant *tenant)
{
    struct call call = {tenant, .descriptor = -1};
    int file;
    int error = abi_receive_message(tenant->socket, &call.request, sizeof call.request, &file,
                                    MSG_DONTWAIT);

    if (error == EBADMSG && !tenant->page)
        door_refuse(tenant->socket, EPROTO);
    else if (error == EBADMSG)
        tenant->offence = "it sent a message that is no request";
    tenant->has_left = error && error != EAGAIN;
    if (!error && call.request.op != ABI_DOORBELL) {
        call.reply.error = carry_out(card, &call, &file);
        /* What a call flushed is in the ring by the time that it returns. */
        rings_give_completions(tenant);
        error = abi_send_message(tenant->socket, &call.reply, sizeof call.reply, call.descriptor,
                                 MSG_DONTWAIT);
        tenant->has_left = error != 0;
        if (error == EAGAIN)
            tenant->offence = "it does not read its replies";
    }
    if (file >= 0)
        close(file);
    if (call.descriptor >= 0)
        close(call.descriptor);
}

/* Gives whether it may. A client that rings from now on sends a message too. */
static bool fall_asleep(const struct card *card)
{
    bool is_quiet = true;

    for (size_t i = 0; i < card->count; i++) {
        struct abi_page *page = card->tenants[i]->page;

        if (page) {
            atomic_store(&page->is_asleep, true);
            is_quiet &= !atomic_load(&page->has_rung);
        }
        is_quiet &= !card->tenants[i]->offence;
    }
    return is_quiet;
}

static int await_news(const struct card *card, struct pollfd *watch, bool is_busy)
{
    srd_time deadline = srd_device_deadline(srd_udp_device(card->udp));
    srd_time now = srd_udp_now();
    srd_time wait = !is_busy && fall_asleep(card) && deadline > now ? deadline - now : 0;
    struct timespec limit = {(time_t)(wait / SRD_SECOND), (long)(wait % SRD_SECOND)};

    watch[WATCH_NETWORK] = (struct pollfd){srd_udp_descriptor(card->udp), POLLIN, 0};
    watch[WATCH_LISTENER] = (struct pollfd){card->options.listener, POLLIN, 0};
    watch[WATCH_PARENT] = (struct pollfd){card->parent, POLLIN, 0};
    watch[WATCH_SIGNALS] = (struct pollfd){card->options.signals, POLLIN, 0};
    for (size_t i = 0; i < card->count; i++) {
        watch[WATCH_TENANTS + 2 * i] = (struct pollfd){card->tenants[i]->socket, POLLIN, 0};
        watch[WATCH_TENANTS + 2 * i + 1] = (struct pollfd){card->tenants[i]->process, POLLIN, 0};
    }
    if (ppoll(watch, WATCH_TENANTS + 2 * card->count, &limit, NULL) < 0 && errno != EINTR)
        return errno;
    for (size_t i = 0; i < card->count; i++) {
        if (card->tenants[i]->page)
            atomic_store(&card->tenants[i]->page->is_asleep, false);
    }
    return 0;
}

static void attend(struct card *card, const struct pollfd *watch)
{
    for (size_t i = card->count; i-- > 0;) {
        struct tenant *tenant = card->tenants[i];

        if (watch[WATCH_TENANTS + 2 * i].revents && !tenant->offence)
            listen_to(card, tenant);
        if (tenant->offence || tenant->has_left || watch[WATCH_TENANTS + 2 * i + 1].revents)
            dismiss(card, i, ABI_WAS_EVICTED);
    }
    card->has_ended |= watch[WATCH_SIGNALS].revents || watch[WATCH_PARENT].revents;
    int socket =
        watch[WATCH_LISTENER].revents && !card->wants_reset ? door_accept(&card->door) : -1;

    if (socket >= 0)
        admit(card, socket);
}

/* As at a power cut: clients lose their objects, and peers their contexts. */
static int reset(struct card *card)
{
    card->wants_reset = false;
    if (card->options.client >= 0)
        card->parent = dup(card->options.client);
    card->options.client = -1;
    while (card->count > 0)
        dismiss(card, 0, ABI_WAS_RESET);
    srd_udp_close(card->udp);
    card->udp = NULL;
    return start_engine(card);
}

int card_run(struct card *card)
{
    struct pollfd watch[WATCH_TENANTS + 2 * MAX_TENANTS];
    int error = 0;

    while (!error && !card->has_ended) {
        bool is_busy = false;

        error = srd_udp_poll(card->udp, 0);
        for (size_t i = 0; i < card->count; i++)
            is_busy |= rings_give_completions(card->tenants[i]);
        if (!error)
            error = await_news(card, watch, is_busy);
        if (!error)
            attend(card, watch);
        if (!error && card->wants_reset)
            error = reset(card);
    }
    return error;
}
