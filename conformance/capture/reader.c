#include "formats.h"

static bool is_zip(const uint8_t *signature)
{
    static const uint8_t magic[] = {'P', 'K', 3, 4};

    return memcmp(signature, magic, sizeof magic) == 0;
}

static const char *what_it_is(const uint8_t *signature)
{
    if (signature && is_zip(signature))
        return "a zip archive; unpack it, or if it is a spreadsheet save it as CSV";
    return "not a pcap or pcapng file; editcap converts other captures";
}

/* False unless a file or a section begins here. */
static bool choose_format(struct reader *reader, const uint8_t *signature)
{
    if (pcapng_recognises(signature))
        reader->step = pcapng_begin;
    else if (pcap_recognises(signature))
        reader->step = pcap_begin;
    else
        return false;
    return true;
}

struct reader *reader_open(struct source *source, const char *name, GError **error)
{
    if (!source)
        return NULL;
    struct reader *reader = g_new0(struct reader, 1);
    const uint8_t *signature = source_peek(source, SIGNATURE_SIZE);

    reader->source = source;
    reader->interfaces = g_array_new(false, true, sizeof(struct interface));
    if (signature && choose_format(reader, signature))
        return reader;
    if (source_error(source))
        fail(error, "%s: %s", name, source_error(source));
    else
        fail(error, "%s: %s", name, source_has_ended(source) ? "empty" : what_it_is(signature));
    reader_close(reader);
    return NULL;
}

void reader_close(struct reader *reader)
{
    source_close(reader->source);
    g_array_unref(reader->interfaces);
    g_free(reader->problem);
    g_free(reader->detail);
    g_free(reader);
}

bool reader_recognises(struct source *source)
{
    const uint8_t *signature = source_peek(source, SIGNATURE_SIZE);

    return signature &&
           (pcap_recognises(signature) || pcapng_recognises(signature) || is_zip(signature));
}

static void note_end(struct reader *reader, enum step step)
{
    const char *problem = source_error(reader->source);

    if (problem)
        reader->problem = g_strdup_printf("cannot be read (%s)", problem);
    else if (step == STEP_DAMAGED)
        reader->problem = g_strdup("is damaged");
    else if (!source_has_ended(reader->source))
        reader->problem = g_strdup("is cut short");
}

bool reader_next(struct reader *reader, struct frame *frame)
{
    enum step step = STEP_OTHER;

    while (step == STEP_OTHER) {
        const uint8_t *signature = source_peek(reader->source, SIGNATURE_SIZE);

        if (signature)
            choose_format(reader, signature);
        step = signature ? reader->step(reader, frame) : STEP_END;
    }
    if (step == STEP_FRAME)
        reader->time = frame->time;
    else if (!reader->problem)
        note_end(reader, step);
    return step == STEP_FRAME;
}

const char *reader_problem(const struct reader *reader)
{
    return reader->problem;
}

const char *reader_detail(const struct reader *reader)
{
    return reader->detail;
}

bool reader_is_refused(const struct reader *reader)
{
    return reader->is_refused;
}

uint64_t reader_dropped(const struct reader *reader)
{
    return reader->dropped;
}
