#include "diagnosis.h"

#include "writing.h"

enum {
    CAUSES_KEPT = 20,
};

const char *const cause_names[CAUSE_KINDS] = {
    [CAUSE_DEAD_PORTS] = "dead-ports",
    [CAUSE_LOSSY_PORTS] = "lossy-ports",
    [CAUSE_SLOW_PORTS] = "slow-ports",
    [CAUSE_RANDOM_LOSS] = "random-loss",
    [CAUSE_OUTAGE] = "outage",
    [CAUSE_UNSEEN_LOSS] = "loss",
    [CAUSE_RATE_DROP] = "rate-drop",
    [CAUSE_QUEUEING] = "queueing",
    [CAUSE_RNR] = "receiver-not-ready",
    [CAUSE_WINDOW] = "window-limited",
    [CAUSE_APPLICATION] = "application-limited",
    [CAUSE_SPURIOUS] = "spurious-retransmission",
    [CAUSE_GO_BACK_N] = "go-back-n",
    [CAUSE_TIMEOUT] = "timeout",
    [CAUSE_CNP] = "congestion-notification",
};

struct label cause_show_span(const struct cause *cause)
{
    struct label start = units_show_brief_time(cause->start);
    struct label end = units_show_brief_time(cause->end);
    struct label span;

    if (g_str_equal(start.text, end.text))
        g_snprintf(span.text, sizeof span.text, "at %s", start.text);
    else
        g_snprintf(span.text, sizeof span.text, "from %s to %s", start.text, end.text);
    return span;
}

static void clear_cause(void *pointer)
{
    struct cause *cause = pointer;

    g_free(cause->text);
    g_clear_pointer(&cause->ports, g_array_unref);
}

struct diagnosis *diagnosis_new(void)
{
    struct diagnosis *diagnosis = g_new0(struct diagnosis, 1);

    diagnosis->causes = g_array_new(false, false, sizeof(struct cause));
    g_array_set_clear_func(diagnosis->causes, clear_cause);
    diagnosis->limits = g_string_new(NULL);
    diagnosis->first_time = NEVER;
    return diagnosis;
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    g_array_unref(diagnosis->causes);
    g_string_free(diagnosis->limits, true);
    g_free(diagnosis);
}

void diagnosis_add(struct diagnosis *diagnosis, struct cause cause)
{
    GArray *causes = diagnosis->causes;
    guint at = causes->len;

    while (at > 0 && AT(causes, struct cause, at - 1)->cost < cause.cost)
        at--;
    g_array_insert_val(causes, at, cause);
    g_array_set_size(causes, MIN(causes->len, CAUSES_KEPT));
}

void diagnosis_add_unexplained(struct diagnosis *diagnosis, struct unexplained unexplained)
{
    if (unexplained.length > diagnosis->unexplained.length)
        diagnosis->unexplained = unexplained;
}

char *diagnosis_show_unexplained(const struct diagnosis *diagnosis)
{
    const struct unexplained *time = &diagnosis->unexplained;

    if (time->length == 0)
        return NULL;
    GString *text = g_string_new(NULL);

    g_string_printf(text,
                    "No cause was found for %s of the %s that %s %" PRIu64
                    " took, and no queue shows that the link was busy then.",
                    BRIEF(time->length), BRIEF(time->duration), time->noun, time->context);
    if (time->opening > 0)
        g_string_append_printf(text, " For %s of that, it was stalled in its handshake.",
                               BRIEF(time->opening));
    return g_string_free(text, false);
}

void diagnosis_add_limit(struct diagnosis *diagnosis, const char *format, ...)
{
    va_list arguments;

    g_string_append(diagnosis->limits, diagnosis->limits->len > 0 ? " " : "");
    va_start(arguments, format);
    g_string_append_vprintf(diagnosis->limits, format, arguments);
    va_end(arguments);
}

void diagnosis_add_transfer(struct diagnosis *diagnosis, uint64_t bytes, uint64_t start,
                            uint64_t end)
{
    diagnosis->accepted_bytes += bytes;
    diagnosis->first_time = MIN(diagnosis->first_time, start);
    diagnosis->last_time = MAX(diagnosis->last_time, end);
}

double goodput_of(uint64_t bytes, uint64_t start, uint64_t end)
{
    return end > start ? 8 * (double)bytes * (double)SECOND / (double)(end - start) : 0;
}

double diagnosis_goodput(const struct diagnosis *diagnosis)
{
    return goodput_of(diagnosis->accepted_bytes, diagnosis->first_time, diagnosis->last_time);
}
