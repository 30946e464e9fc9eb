/* Random series of valid requests, which reach a RoCE responder late, twice and out of order. */
#include "fragments.h"

enum {
    CASES = 60,
    MESSAGES = 10,
    MOST_PACKETS = 3 * MESSAGES,
};

struct series {
    const char *qp; /* the key that chooses it */
    bool has_empty_rdma;
    char *packets[MOST_PACKETS];
    unsigned count;
    unsigned psns;
    unsigned next; /* the first packet that has not arrived in its turn */
};

G_GNUC_PRINTF(3, 4)
static void add(struct series *series, unsigned psns, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    series->packets[series->count++] =
        g_strdup_printf("inject %s psn=+%u%s", text, series->psns, series->qp);
    series->psns += psns;
}

/* The WRITEs of one QP overlap, so that one which is placed again shows. */
static unsigned base_of(const struct series *series)
{
    return *series->qp ? 8192 : 0;
}

static void add_long_message(struct generator *g, struct series *series, bool is_write,
                             const char *immediate)
{
    const char *type = is_write ? "write" : "send";
    unsigned middles = random_below(g, 2);
    unsigned tail = 1 + random_below(g, USUAL_PATH_MTU);

    if (is_write)
        add(series, 1, "write part=first region=r offset=%u length=%u",
            base_of(series) + random_below(g, 8), (1 + middles) * USUAL_PATH_MTU + tail);
    else
        add(series, 1, "send part=first");
    if (middles)
        add(series, 1, "%s part=middle ack_request=%u", type, random_below(g, 2));
    add(series, 1, "%s part=last size=%u%s", type, tail, immediate);
}

static void add_message(struct generator *g, struct series *series)
{
    const char *immediate = random_below(g, 3) ? "" : " immediate=0";
    unsigned kind = random_below(g, series->has_empty_rdma ? 10 : 8);
    unsigned number = random_below(g, 3);

    if (kind == 0)
        add(series, 1, "send size=%u%s", number, immediate);
    else if (kind == 1)
        add(series, 1, "write region=r offset=%u%s", base_of(series) + number, immediate);
    else if (kind < 4)
        add_long_message(g, series, kind == 3, immediate);
    else if (kind == 4)
        add(series, 1 + number, "read region=r offset=4096 length=%u",
            number * USUAL_PATH_MTU + 1 + random_below(g, USUAL_PATH_MTU));
    else if (kind == 5)
        add(series, 1, "atomic region=%s", *series->qp ? "other_word" : "word");
    else if (kind < 8)
        add(series, 1, "atomic region=%s operand=%u compare=%u",
            *series->qp ? "other_word" : "word", number, random_below(g, 3));
    else if (kind == 8)
        add(series, 1, "write size=0 rkey=1%s", immediate);
    else
        add(series, 1, "read length=0 rkey=1");
}

/* The next packet, one of the latest again, or one that is too early. */
static void emit_arrival(struct generator *g, struct series *series)
{
    unsigned kind = random_below(g, 5);
    unsigned distance = 1 + random_below(g, 4);

    if (kind == 0 && series->next >= distance)
        emit(g, "%s", series->packets[series->next - distance]);
    else if (kind == 1 && series->next + distance < series->count)
        emit(g, "%s\nwait latency+1us", series->packets[series->next + distance]);
    else if (series->next < series->count)
        emit(g, "%s", series->packets[series->next++]);
    /* An answer that is missing shows only if no later one can stand for it. */
    if (kind < 2 && !g->target->is_real_time)
        emit(g, "wait rto_max+3*latency+1ms");
}

/* Two QPs have the same PSNs, so that whatever they wrongly share shows. */
static void write_case(struct generator *g, bool has_empty_rdma)
{
    struct series both[] = {{"", .has_empty_rdma = has_empty_rdma},
                            {" qp=q", .has_empty_rdma = has_empty_rdma}};
    unsigned psn = ROCE_PSNS / (1 + random_below(g, 2)) - 1 - random_below(g, MOST_PACKETS);

    begin_connection(g, "receive_psn=%u", psn);
    emit(g, "connect qp=q receive_psn=%u\npost recv count={2|10|10}\npost recv qp=q count=10", psn);
    emit(g, "create region data=0x0000000000000000 as word\ncreate region data=0x0100000000000000 "
            "as other_word");
    for (unsigned i = 0; i < 2 * MESSAGES; i++)
        add_message(g, &both[i % 2]);
    while (both[0].next < both[0].count || both[1].next < both[1].count)
        emit_arrival(g, &both[random_below(g, 2)]);
    emit_verdicts(g);
    emit(g, "inspect memory region=word\ninspect memory region=other_word\ndestroy word\ndestroy "
            "other_word");
    for (unsigned i = 0; i < 2 * MOST_PACKETS; i++)
        g_free(both[i % 2].packets[i / 2]);
}

static void write_cases(struct generator *g, bool has_empty_rdma)
{
    emit(g, "create region size=12288 as r\ncreate qp as q");
    for (unsigned i = 0; i < (g->target->is_real_time ? CASES / 4 : CASES); i++)
        write_case(g, has_empty_rdma);
}

static void write_series(struct generator *g)
{
    write_cases(g, false);
}

static void write_series_with_empty_rdma(struct generator *g)
{
    write_cases(g, true);
}

const struct sweep roce_series_sweeps[] = {
    ROCE_SWEEP("series", "Random requests reach two QPs with gaps and duplicates, across the wraps",
               write_series, NULL, CAN_ALL | SRDLAB_CAN_QPS),
    ROCE_SWEEP("series-with-empty-rdma", "The same with READs and WRITEs of no bytes among them",
               write_series_with_empty_rdma, NULL, CAN_ALL | SRDLAB_CAN_QPS),
    {0},
};
