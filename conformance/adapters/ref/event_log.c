#include "event_log.h"

#include <arpa/inet.h>
#include <errno.h>
#include <glib.h>
#include <inttypes.h>

enum {
    MAX_TEST_NAME = 160, /* With an address, it still fits in a file's name. */
    MAPPED_PREFIX = 12,  /* the bytes before an IPv4 address in its mapped form */
};

static const char *ip_text(const struct srd_address *address, char text[INET6_ADDRSTRLEN])
{
    if (srd_address_is_ipv4(address))
        return inet_ntop(AF_INET, address->ip + MAPPED_PREFIX, text, INET6_ADDRSTRLEN);
    return inet_ntop(AF_INET6, address->ip, text, INET6_ADDRSTRLEN);
}

static void write_packet(GString *line, const struct srd_trace_event *event)
{
    g_string_append_printf(
        line, "\"psn\":%" PRIu64 ",\"attempt\":%" PRIu32 ",\"size\":%" PRIu32 ",\"path\":%" PRIu32,
        event->psn, event->attempt, event->size, event->path);
}

static void write_window(GString *line, const struct srd_trace_event *event)
{
    g_string_append_printf(line, ",\"cwnd\":%" PRIu64 ",\"bytes_in_flight\":%" PRIu64, event->cwnd,
                           event->bytes_in_flight);
}

static void write_data(GString *line, const struct srd_trace_event *event)
{
    switch (event->type) {
    case SRD_TRACE_SENT:
        write_packet(line, event);
        write_window(line, event);
        break;
    case SRD_TRACE_VERDICT:
        write_packet(line, event);
        g_string_append_printf(line, ",\"verdict\":%d", (int)event->verdict);
        break;
    case SRD_TRACE_LOST:
        write_packet(line, event);
        g_string_append_printf(line, ",\"trigger\":\"%s\"",
                               event->timed_out ? "timeout" : "overtaken");
        write_window(line, event);
        break;
    case SRD_TRACE_METRICS:
        g_string_append_printf(line,
                               "\"pacing_rate\":%" PRIu64 ",\"smoothed_rtt\":%" PRIu64
                               ",\"latest_rtt\":%" PRIu64 ",\"marked\":%s",
                               event->pacing_rate, event->smoothed_rtt, event->latest_rtt,
                               event->marked ? "true" : "false");
        write_window(line, event);
        break;
    case SRD_TRACE_PATH:
        g_string_append_printf(line, "\"path\":%" PRIu32 ",\"failures\":%" PRIu32, event->path,
                               event->failures);
        break;
    }
}

static void write_event(void *file, const struct srd_trace_event *event)
{
    static const char *const names[] = {
        [SRD_TRACE_SENT] = "packet_sent",  [SRD_TRACE_VERDICT] = "verdict_received",
        [SRD_TRACE_LOST] = "packet_lost",  [SRD_TRACE_METRICS] = "metrics_updated",
        [SRD_TRACE_PATH] = "path_updated",
    };
    bool is_ipv4 = srd_address_is_ipv4(&event->peer);
    g_autoptr(GString) line = g_string_new(NULL);
    char ip[INET6_ADDRSTRLEN];

    g_string_append_printf(
        line,
        "{\"time\":%" PRIu64 ",\"name\":\"%s\",\"peer\":\"%s%s%s:%u\",\"token\":\"%016" PRIx64
        "\",\"data\":{",
        event->time, names[event->type], is_ipv4 ? "" : "[", ip_text(&event->peer, ip),
        is_ipv4 ? "" : "]", event->peer.port, event->token);
    write_data(line, event);
    g_string_append(line, "}}\n");
    (void)fputs(line->str, file); /* event_log_flush reports errors. */
}

static const char *cannot_write(struct event_log *log)
{
    const char *reason = g_strerror(errno);

    g_free(log->problem);
    log->problem = g_strdup_printf("SRDLAB_EVENT_LOG: cannot write %s: %s", log->path, reason);
    return log->problem;
}

/* A test's name has slashes, and must not lead out of the folder. */
static char *path_for(const char *folder, const char *test, const struct srd_address *host)
{
    char ip[INET6_ADDRSTRLEN];
    g_autofree char *name = g_strdup_printf("%.*s-%s-%u.jsonl", MAX_TEST_NAME, test ? test : "test",
                                            ip_text(host, ip), host->port);

    g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS ".-", '_');
    return g_build_filename(folder, name, NULL);
}

const char *event_log_start(struct event_log *log, struct srd_device *device, const char *test,
                            const struct srd_address *host, bool is_restart)
{
    const char *folder = g_getenv("SRDLAB_EVENT_LOG");

    if (!folder || !*folder)
        return NULL;
    log->path = path_for(folder, test, host);
    if (g_mkdir_with_parents(folder, 0777) == 0)
        log->file = fopen(log->path, is_restart ? "ae" : "we");
    if (!log->file)
        return cannot_write(log);
    srd_device_set_trace(device, write_event, log->file);
    return NULL;
}

const char *event_log_flush(struct event_log *log)
{
    return log->file && (fflush(log->file) != 0 || ferror(log->file)) ? cannot_write(log) : NULL;
}

void event_log_close(struct event_log *log)
{
    if (log->file)
        (void)fclose(log->file);
    g_free(log->path);
    g_free(log->problem);
    *log = (struct event_log){0};
}
