#include "inbox.h"

#include "match_text.h"
#include "peer_ops.h"
#include "wording.h"

enum {
    MAX_PACKETS = 4096,
    /* The most packets to the IUT that each add to the time of one expectation. */
    MAX_REACTIONS = 256,
};

struct inbox {
    GQueue packets;
    GQueue completions;
    GQueue received; /* apart, so that a search for one kind does not wade through the other */
    uint64_t serial; /* of the latest record */
};

struct search {
    struct inbox *inbox;
    const struct match *match;
    uint64_t searched; /* up to this serial */
    GQueue *queue;
    GList *found;
};

static GQueue *queue_for(struct inbox *inbox, unsigned about)
{
    if (about == ABOUT_RECEIVED)
        return &inbox->received;
    return about == ABOUT_COMPLETION ? &inbox->completions : &inbox->packets;
}

struct inbox *inbox_new(void)
{
    return g_new0(struct inbox, 1);
}

void inbox_forget_packets(struct inbox *inbox)
{
    g_queue_clear_full(&inbox->packets, record_unref);
}

void inbox_free(struct inbox *inbox)
{
    inbox_forget_packets(inbox);
    g_queue_clear_full(&inbox->completions, record_unref);
    g_queue_clear_full(&inbox->received, record_unref);
    g_free(inbox);
}

void inbox_add(struct inbox *inbox, struct record *record)
{
    inbox->serial = record->serial;
    g_queue_push_tail(queue_for(inbox, record->about), record_ref(record));
    if (inbox->packets.length > MAX_PACKETS)
        record_unref(g_queue_pop_head(&inbox->packets));
}

const struct record *inbox_last_packet(struct inbox *inbox)
{
    return g_queue_peek_tail(&inbox->packets);
}

static uint64_t serial_of(const GList *link)
{
    return ((const struct record *)link->data)->serial;
}

static bool is_new(const struct search *search, const GList *link)
{
    return link && serial_of(link) > search->searched;
}

static GList *oldest_new(const struct search *search, const GQueue *queue)
{
    GList *oldest = NULL;

    if (is_new(search, queue->head))
        return queue->head;
    for (GList *link = queue->tail; is_new(search, link); link = link->prev)
        oldest = link;
    return oldest;
}

static void search_queue(struct search *search, GQueue *queue)
{
    GList *link = oldest_new(search, queue);

    while (link && !match_holds(search->match, link->data))
        link = link->next;
    if (link && (!search->found || serial_of(link) < serial_of(search->found))) {
        search->queue = queue;
        search->found = link;
    }
}

static bool search_new_records(void *context)
{
    struct search *search = context;
    unsigned about = search->match->about;

    search_queue(search, queue_for(search->inbox, about));
    if (!search->found && about == ABOUT_ANYTHING) {
        search_queue(search, &search->inbox->completions);
        search_queue(search, &search->inbox->received);
    }
    if (search->found)
        return true;
    search->searched = search->inbox->serial;
    return false;
}

/* The latest thing of the wanted kind, by preference one of the wanted WR. */
static const struct record *nearest(struct inbox *inbox, const struct match *match)
{
    bool wants_completion = match->about == ABOUT_COMPLETION || match->about == ABOUT_RECEIVED;
    const struct record *found = NULL;

    for (const GList *link = queue_for(inbox, match->about)->tail; link; link = link->prev) {
        const struct record *record = link->data;

        if (!match_concerns(match, record) || record->serial <= match->after_serial)
            continue;
        if (wants_completion && match->wr && record->handle == match->wr->handle)
            return record;
        found = found ? found : record;
    }
    return found;
}

/* Continues a sentence that begins with the IUT. */
static char *describe_absence(struct script *script, const struct match *match, const char *demand,
                              uint64_t waited)
{
    const struct record *near = nearest(script->inbox, match);
    const struct record *last = inbox_last_packet(script->inbox);
    GString *text = g_string_new("did not ");

    if (demand)
        g_string_append(text, demand);
    else
        match_append_demand(text, script, match);
    if (waited > 0)
        g_string_append_printf(text, " within %s", units_show_time(waited).text);
    else
        g_string_append(text, " at once");
    if (near) {
        g_string_append(text, "; ");
        match_append_difference(text, script, match, near);
    } else if (last) {
        g_string_append(text, "; it had ");
        match_append_deed(text, script, last);
    }
    return g_string_free(text, false);
}

/* What an expectation has been waiting since. */
struct wait {
    const struct srdlab_timers *timers;
    uint64_t packets_sent;
    uint64_t rnrs_sent;
};

/* By default there is time for anything that the IUT must do without help, and for each RNR that it
 * gets meanwhile. If there was no RNR, the wait for one must not carry its WRs past their deadline.
 */
static uint64_t timeout_of(struct script *script, const struct wait *wait)
{
    const struct srdlab_timers *timers = wait->timers;
    bool allows_for_rnr = script->scenario->has_network || wait->rnrs_sent > 0 ||
                          4 * timers->rnr_max < timers->deadline;
    uint64_t rnrs = allows_for_rnr + MIN(script->rnrs_sent - wait->rnrs_sent, MAX_REACTIONS);

    return script_number(script, K_WITHIN, 4 * timers->rto_max + rnrs * 2 * timers->rnr_max);
}

/* The IUT may take its latency to act on each packet that it gets meanwhile, and again on the timer
 * which that packet starts. */
static bool wait_for_match(struct script *script, struct search *search, const struct wait *wait)
{
    struct testbed *testbed = script->testbed;
    uint64_t start = testbed->clock.now;

    for (uint64_t waited = 0; !testbed_stopped(testbed);) {
        uint64_t reactions = MIN(script->packets_sent - wait->packets_sent, MAX_REACTIONS);
        uint64_t allowed =
            timeout_of(script, wait) + (1 + 2 * reactions) * wait->timers->latency + 1;

        if (allowed <= waited)
            break;
        if (testbed_run(testbed, start + allowed, search_new_records, search))
            return true;
        waited = allowed;
    }
    return false;
}

struct record *inbox_await(struct script *script, const struct match *match,
                           const struct requirement *rule, const char *demand)
{
    struct testbed *testbed = script->testbed;
    const struct host *host = match->host ? match->host : &testbed->hosts[HOST_IUT];
    struct search search = {script->inbox, match, .searched = match->after_serial};
    struct wait wait = {&host->timers, script->packets_sent, script->rnrs_sent};

    if (!wait_for_match(script, &search, &wait)) {
        g_autofree char *absence =
            describe_absence(script, match, demand, timeout_of(script, &wait));
        GString *text = g_string_new(NULL);

        if (script->step->expectation == MAY_HAPPEN ||
            (script->peer_ops->has_moved_on && script->peer_ops->has_moved_on(script, match)))
            script_error(script, ERROR_UNSUPPORTED, "the IUT legally avoided this situation: it %s",
                         absence);
        wording_append_iut(text, script, match->wr ? match->wr->host : match->host);
        g_string_append_printf(text, " %s", absence);
        script_expect(script, rule, host, g_string_free(text, false));
        return NULL;
    }
    struct record *record = search.found->data;

    if (script->step->expectation != MAY_HAPPEN)
        script_expect(script, rule, host, NULL);
    /* One ACK gives many verdicts. */
    if (match->about == ABOUT_VERDICT)
        return record_ref(record);
    g_queue_delete_link(search.queue, search.found);
    return record;
}

static void expect_absence(struct script *script, const struct match *match)
{
    struct testbed *testbed = script->testbed;
    const struct host *host = &testbed->hosts[HOST_IUT];
    struct search search = {script->inbox, match, .searched = script->action_serial};
    uint64_t duration =
        script_number(script, K_FOR, host->timers.ack_delay + host->timers.latency + 1);

    if (!testbed_run(testbed, testbed->clock.now + duration, search_new_records, &search)) {
        script_expect(script, script->step->rule, host, NULL);
        return;
    }
    const struct record *record = search.found->data;
    GString *text = g_string_new(NULL);

    wording_append_iut(text, script, record->host);
    g_string_append_c(text, ' ');
    match_append_deed(text, script, record);
    g_string_append(text, "; at that point it should not ");
    match_append_demand(text, script, match);
    script_expect(script, script->step->rule, record->host, g_string_free(text, false));
}

void inbox_expect(struct script *script)
{
    const struct statement *step = script->step;
    struct match match;

    match_init(&match, script);
    if (step->expectation == MUST_NOT_HAPPEN) {
        expect_absence(script, &match);
    } else {
        if (step->about >= ABOUT_COMPLETION && !script_has(script, K_STATUS))
            match_require(&match, K_STATUS, EQUAL, STATUS_SUCCESS);
        script_bind(script, inbox_await(script, &match, step->rule, NULL));
    }
    match_clear(&match);
}
