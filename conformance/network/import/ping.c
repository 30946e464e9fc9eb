#include "ping.h"

#include "common/text.h"

#include <inttypes.h>
#include <string.h>

#define HEADER "\\bPING(6?\\(| \\S+ ?\\()"
#define SEQUENCE "(?:\\bicmp_[sr]eq[= ]|\\bseq=| : \\[(?=\\d+\\], ))(\\d{1,5})\\b"
#define WINDOWS \
    "\\b(Reply from |Request timed out\\.|[Gg]eneral failure\\.|Destination \\w+ unreachable\\.)"
#define LOCALE_ADVICE "run ping with LC_ALL=C"

enum {
    SEQUENCE_SPACE = 1 << 16,
    LATEST_REPLY = 1 << 14, /* probes; a number further back than this has wrapped instead */
};

struct log {
    GRegex *header;
    GRegex *sequence;
    GRegex *windows;
    GRegex *reply;
    GRegex *time;
    GRegex *any_time; /* a field where the time belongs, in whatever form */
    GRegex *totals;
    GRegex *host; /* fping's, which stands in each line */
    GArray *probes;

    /* Of the current run of ping; a file may hold several. */
    GString *host_name;
    bool has_header;
    bool has_begun;
    bool awaits_totals;
    uint64_t first_index;
    uint64_t first_number;
    uint64_t highest_number; /* not wrapped */
    uint64_t replies;
};

static GRegex *compile(const char *pattern)
{
    return g_regex_new(pattern, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
}

bool ping_recognises(const char *text)
{
    return g_regex_match_simple(HEADER "|" SEQUENCE "|" WINDOWS, text, G_REGEX_RAW, 0);
}

/* The text of the first match's group, or NULL. */
static char *find(const GRegex *regex, const char *line, int group)
{
    g_autoptr(GMatchInfo) match = NULL;

    return g_regex_match(regex, line, 0, &match) ? g_match_info_fetch(match, group) : NULL;
}

static void begin_run(struct log *log, bool has_header, uint64_t first_number)
{
    log->has_header = has_header;
    log->has_begun = true;
    log->awaits_totals = false;
    log->first_index = log->probes->len;
    log->first_number = first_number;
    log->highest_number = first_number;
    log->replies = 0;
}

/* Windows gives "time<1ms". A ping too small to carry its time gives none. */
static uint64_t delay_in(const struct log *log, const char *line)
{
    g_autofree char *time = find(log->time, line, 1);

    if (!time)
        return 0;
    double round_trip = g_ascii_strtod(g_strdelimit(time + 1, ",", '.'), NULL);

    return units_round(round_trip * (double)MILLISECOND / (*time == '<' ? 4 : 2));
}

/* A repeated reply that ping did not mark "(DUP!)" begins another run, whose header was filtered
 * out. */
static bool repeats_a_reply(const struct log *log, const char *line, uint64_t number)
{
    uint64_t behind = (log->highest_number - number) % SEQUENCE_SPACE;
    uint64_t run = log->highest_number - log->first_number;
    uint64_t index = log->first_index + run - behind;

    return behind <= MIN(run, LATEST_REPLY) && index < log->probes->len &&
           AT(log->probes, struct probe, index)->arrived && !strstr(line, "!)") &&
           !strstr(line, "duplicate") && g_regex_match(log->reply, line, 0, NULL);
}

/* A new host begins a run. With several hosts at once, fping goes round them for each number. */
static bool follow_host(struct log *log, const char *line, uint64_t number, GError **error)
{
    g_autofree char *name = find(log->host, line, 1);

    if (!name || g_str_equal(name, log->host_name->str))
        return true;
    if (log->host_name->len > 0 && number > 0)
        return fail(error, "the log is of several hosts, '%s' and '%s'; keep the lines of one",
                    log->host_name->str, name);
    g_string_assign(log->host_name, name);
    log->has_begun = false;
    return true;
}

static bool take_numbered(struct log *log, const char *line, uint64_t number, GError **error)
{
    if (!follow_host(log, line, number, error))
        return false;
    if (!log->has_begun || repeats_a_reply(log, line, number))
        begin_run(log, false, number);
    uint64_t behind = (log->highest_number - number) % SEQUENCE_SPACE;

    if (behind > LATEST_REPLY)
        number = log->highest_number += SEQUENCE_SPACE - behind;
    else if (behind <= log->highest_number - log->first_number)
        number = log->highest_number - behind;
    else
        return true; /* a late reply to a probe from before the excerpt */
    struct probe *probe =
        probes_at(log->probes, log->first_index + number - log->first_number, error);

    if (probe && g_regex_match(log->reply, line, 0, NULL)) {
        log->replies += !probe->arrived;
        probe->corrupted |= !probe->arrived && strstr(line, "BAD CHECKSUM");
        probe_arrive(probe, delay_in(log, line));
    }
    return probe != NULL;
}

static bool take_unnumbered(struct log *log, const char *line, GError **error)
{
    struct probe *probe = probes_at(log->probes, log->probes->len, error);

    if (probe && g_regex_match(log->time, line, 0, NULL))
        probe_arrive(probe, delay_in(log, line));
    return probe != NULL;
}

/* Only ping's closing statistics show the probes that were lost at the end. */
static bool take_totals(struct log *log, const char *line, GError **error)
{
    g_autofree char *sent_text = find(log->totals, line, 1);
    g_autofree char *received_text = find(log->totals, line, 2);

    if (!sent_text)
        return true;
    uint64_t sent = g_ascii_strtoull(sent_text, NULL, 10);
    uint64_t received = g_ascii_strtoull(received_text, NULL, 10);
    uint64_t before = log->has_header ? 0 : MAX(log->first_number, 1) - 1;

    log->awaits_totals = false;
    log->has_begun = false;
    if (log->has_header && received > log->replies)
        return fail(error,
                    "ping got %" PRIu64 " replies, and the log shows %" PRIu64
                    "; run it without -q and -f, with LC_ALL=C, and keep every line",
                    received, log->replies);
    return sent <= before || probes_at(log->probes, log->first_index + sent - before - 1, error);
}

static bool take_line(struct log *log, const char *line, GError **error)
{
    g_autofree char *number = find(log->sequence, line, 1);
    bool is_windows = g_regex_match(log->windows, line, 0, NULL);

    if (g_regex_match(log->any_time, line, 0, NULL) && !g_regex_match(log->time, line, 0, NULL) &&
        (number || is_windows))
        return fail(error, "the time of this reply cannot be read; " LOCALE_ADVICE);
    if (number)
        return take_numbered(log, line, g_ascii_strtoull(number, NULL, 10), error);
    if (is_windows)
        return take_unnumbered(log, line, error);
    if (log->awaits_totals && g_regex_match(log->totals, line, 0, NULL))
        return take_totals(log, line, error);
    /* iputils counts from 1. The others, which count from 0, have a colon or a 6 here. */
    if (g_regex_match(log->header, line, 0, NULL))
        begin_run(log, true, !strstr(line, "): ") && !strstr(line, "PING6"));
    log->awaits_totals |= log->has_begun && strstr(line, "--- ") && strstr(line, " ---");
    return true;
}

/* Copies a line, with a plain space for each no-break or thin one that a translation has. */
static char *with_plain_spaces(const char *start, const char *end)
{
    GString *line = g_string_sized_new((gsize)(end - start));

    for (const char *next; start < end; start = next) {
        next = MIN(g_utf8_next_char(start), end);
        if (next > start + 1 && g_unichar_isspace(g_utf8_get_char(start)))
            g_string_append_c(line, ' ');
        else
            g_string_append_len(line, start, next - start);
    }
    return g_string_free(line, false);
}

bool ping_read(const char *name, const char *text, GArray *probes, GError **error)
{
    g_autoptr(GRegex) header = compile(HEADER);
    g_autoptr(GRegex) sequence = compile(SEQUENCE);
    g_autoptr(GRegex) windows = compile(WINDOWS);
    g_autoptr(GRegex) reply = compile("(?i)\\b(ttl|hlim)=|([=<]|bytes, )\\d+([.,]\\d+)? ?ms");
    g_autoptr(GRegex) time =
        compile("((?:[=<] ?|(?<=bytes,) )\\d{1,9}([.,]\\d+)?) ?(ms|мс|毫秒|ミリ秒)");
    g_autoptr(GRegex) any_time = compile("(?i)\\b(ttl|hlim)=\\d++[^(\\d]*[=<:] ?\\d|\\btime[=<]");
    g_autoptr(GRegex) sized = compile("^(\\[[\\d.,]+\\] )?\\d+ | bytes ");
    g_autoptr(GRegex) totals = compile("(\\d{1,10}) [^\\d,]+,\\D*(\\d{1,10})\\D.*%");
    g_autoptr(GRegex) host = compile("(?<!\\S)(\\S++) ++: \\[\\d+\\], ");
    g_autoptr(GRegex) half_reply = compile("Reply from (?!.*[a-z]\\.\\s*$)");
    g_autoptr(GString) host_name = g_string_new(NULL);
    struct log log = {header,
                      sequence,
                      windows,
                      reply,
                      time,
                      any_time,
                      totals,
                      host,
                      .probes = probes,
                      .host_name = host_name};

    for (unsigned number = 1; *text; number++) {
        const char *end = strchrnul(text, '\n');
        g_autofree char *line = with_plain_spaces(text, end);
        /* A ping that was killed leaves half a line, which would pass for a loss. */
        bool is_truncated =
            !*end && !strchr(line, '%') && !g_regex_match(time, line, 0, NULL) &&
            ((probes->len > 0 && g_regex_match(half_reply, line, 0, NULL)) ||
             (g_regex_match(sequence, line, 0, NULL) && g_regex_match(sized, line, 0, NULL)));

        if (!is_truncated && !take_line(&log, line, error)) {
            text_locate_error(name, number, error);
            return false;
        }
        text = *end ? end + 1 : end;
    }
    return probes->len > 0 ||
           fail(error, "%s: the ping log has no probe that can be read; " LOCALE_ADVICE, name);
}
