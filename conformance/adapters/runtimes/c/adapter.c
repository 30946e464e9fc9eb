#define _POSIX_C_SOURCE 200809L
#include "adapter.h"

#include "stack.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_NAME = 32,
    STATUS_SUCCESS = 0,
    STATUS_FAILED = 13,
    NS_PER_MS = 1000000,
};

static const char HEX_DIGITS[] = "0123456789abcdef";

static bool is_running;
static size_t peer_count;
static struct peer {
    uint64_t handle;
    union address address;
} *peers;

/* The events for the next reply, as JSON. `stream` is NULL while there are none. */
static struct {
    FILE *stream;
    char *text;
    size_t size;
} events;

static FILE *begin_event(void)
{
    if (events.stream)
        (void)fputc(',', events.stream);
    else
        events.stream = open_memstream(&events.text, &events.size);
    if (!events.stream)
        abort();
    return events.stream;
}

void adapter_received(const uint8_t *data, size_t size)
{
    FILE *event = begin_event();

    (void)fputs("{\"event\":\"received\",\"qp\":0,\"status\":0,\"data\":\"", event);
    for (size_t i = 0; i < size; i++) {
        (void)putc_unlocked(HEX_DIGITS[data[i] >> 4], event);
        (void)putc_unlocked(HEX_DIGITS[data[i] & 0xf], event);
    }
    (void)fputs("\"}", event);
}

void adapter_completed(uint64_t id, bool has_arrived)
{
    (void)fprintf(begin_event(),
                  "{\"event\":\"completed\",\"qp\":0,\"id\":%" PRIu64 ",\"status\":%d}", id,
                  has_arrived ? STATUS_SUCCESS : STATUS_FAILED);
}

static void print_events(void)
{
    printf("\"events\":[");
    if (events.stream) {
        if (fclose(events.stream) != 0)
            abort();
        printf("%s", events.text);
        free(events.text);
        events.stream = NULL;
    }
    printf("]");
}

/* Returns the start of a member's value, after any quote, or "". A search is enough, because the
 * values that the adapter reads have no escapes and their names occur only once in a request. */
static const char *member(const char *request, const char *name)
{
    char key[MAX_NAME];

    (void)snprintf(key, sizeof key, "\"%s\":", name);
    const char *value = strstr(request, key);

    if (!value)
        return "";
    value += strlen(key);
    value += strspn(value, " ");
    return *value == '"' ? value + 1 : value;
}

static uint64_t number(const char *request, const char *name)
{
    return strtoull(member(request, name), NULL, 10);
}

static bool has_op(const char *request, const char *op)
{
    const char *value = member(request, "op");

    return strncmp(value, op, strlen(op)) == 0 && value[strlen(op)] == '"';
}

/* Reads 192.0.2.1:7373 or [2001:db8::1]:7373. */
static bool parse_address(const char *text, union address *address)
{
    char ip[INET6_ADDRSTRLEN];
    char digits[sizeof "65535"];
    bool is_ipv6 = sscanf(text, "[%45[^]]]:%5[0-9]", ip, digits) == 2;

    if (!is_ipv6 && sscanf(text, "%45[0-9.]:%5[0-9]", ip, digits) != 2)
        return false;
    uint16_t port = htons((uint16_t)strtoul(digits, NULL, 10));

    memset(address, 0, sizeof *address);
    if (is_ipv6) {
        address->v6.sin6_family = AF_INET6;
        address->v6.sin6_port = port;
        return inet_pton(AF_INET6, ip, &address->v6.sin6_addr) == 1;
    }
    address->v4.sin_family = AF_INET;
    address->v4.sin_port = port;
    return inet_pton(AF_INET, ip, &address->v4.sin_addr) == 1;
}

static int hex_value(char digit)
{
    return digit <= '9' ? digit - '0' : (digit | ('a' - 'A')) - 'a' + 10;
}

static void hello(void)
{
    const struct stack_description *stack = &stack_description;

    printf("\"protocol\":1,\"profile\":\"service\",\"clock\":\"wall\",");
    printf("\"name\":\"%s\",\"max_peers\":%u,", stack->name, stack->max_peers);
    printf("\"completions\":\"%s\",", stack->has_completions ? "each" : "none");
    printf("\"max_message\":%" PRIu64 ",", stack->max_message);
    printf("\"ipv4_only\":%s,", stack->is_ipv4_only ? "true" : "false");
    printf("\"timers\":{\"ack_delay\":0,\"rnr_min\":0,\"rnr_max\":0,");
    printf("\"deadline\":%" PRIu64 ",", stack->deadline_ms * NS_PER_MS);
    printf("\"idle\":%" PRIu64 ",", stack->idle_ms * NS_PER_MS);
    printf("\"rto_max\":%" PRIu64 ",", stack->rto_max_ms * NS_PER_MS);
    printf("\"latency\":%" PRIu64 "},", stack->latency_ms * NS_PER_MS);
}

static void reset(void)
{
    if (is_running)
        stack_close();
    is_running = false;
    peer_count = 0;
}

/* This and the next three print their members of the reply. They return NULL, or an error. */
static const char *configure(const char *request)
{
    union address address;

    if (is_running)
        return "already configured";
    if (!parse_address(member(request, "address"), &address))
        return "bad address";
    if (!stack_open(&address, number(request, "mtu")))
        return strerror(errno);
    is_running = true;
    printf("\"number\":0,");
    return NULL;
}

static const char *connect_peer(const char *request)
{
    struct peer *more = realloc(peers, (peer_count + 1) * sizeof *peers);

    if (!more)
        return "out of memory";
    peers = more;
    if (!parse_address(member(request, "address"), &peers[peer_count].address))
        return "bad address";
    peers[peer_count++].handle = number(request, "peer");
    return NULL;
}

static const char *send_message(const char *request)
{
    uint64_t handle = number(request, "peer");
    size_t peer = 0;

    while (peer < peer_count && peers[peer].handle != handle)
        peer++;
    if (peer == peer_count)
        return "no such peer";
    const char *hex = member(request, "data");
    size_t size = strcspn(hex, "\"") / 2;
    uint8_t *data = malloc(size + 1);

    if (!data)
        return "out of memory";
    for (size_t i = 0; i < size; i++)
        data[i] = (uint8_t)(hex_value(hex[2 * i]) * 16 + hex_value(hex[2 * i + 1]));
    if (!stack_send(&peers[peer].address, number(request, "id"), data, size))
        printf("\"again\":true,");
    free(data);
    return NULL;
}

static const char *carry_out(const char *request)
{
    if (has_op(request, "hello"))
        hello();
    else if (has_op(request, "reset"))
        reset();
    else if (has_op(request, "configure"))
        return configure(request);
    else if (!is_running)
        return "not configured";
    else if (has_op(request, "connect"))
        return connect_peer(request);
    else if (has_op(request, "send"))
        return send_message(request);
    else if (has_op(request, "advance"))
        printf("\"now\":%" PRIu64 ",", number(request, "now"));
    else
        return "unknown op";
    return NULL;
}

bool adapter_serve(void)
{
    static char *request;
    static size_t capacity;

    if (getline(&request, &capacity, stdin) < 0)
        return false;
    printf("{");
    const char *error = carry_out(request);

    if (error)
        printf("\"error\":\"%s\",", error);
    print_events();
    printf("}\n");
    return fflush(stdout) == 0;
}

int adapter_descriptor(void)
{
    return is_running ? stack_descriptor() : -1;
}

long long adapter_timeout(void)
{
    return is_running ? stack_timeout() : -1;
}
