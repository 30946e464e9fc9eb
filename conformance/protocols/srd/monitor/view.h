/* What the monitor knows of one host since its last start, and the means to judge it.
 *
 * Doubt always favours the host. It *may* know of an input from the moment of its arrival, and
 * *must* know only once strictly more than its slack has passed. */
#ifndef MONITOR_VIEW_H
#define MONITOR_VIEW_H

#include "common/address.h"
#include "common/event_queue.h"
#include "monitor.h"
#include "protocols/srd/codec/describe.h"

#include <inttypes.h>

enum {
    TALLY_SLOTS = 1024, /* several times the number of places that cite a rule */
};

struct bench {
    monitor_report_fn *report;
    void *context;
    /* By the address of a rule's id, which is a literal. A GHashTable took a third of an audit. */
    struct tally_slot {
        const char *rule;
        struct tally tally;
    } tallies[TALLY_SLOTS];
};

struct view {
    struct bench *bench;
    unsigned host;
    enum sight sight;
    struct srdlab_address address;
    uint64_t max_packet;
    struct srdlab_timers timers;
    uint64_t capabilities;
    uint64_t slack; /* its latency, and the doubt in the events' times */

    uint64_t now;
    uint64_t frame;
    struct event_queue *obligations;
    GHashTable *used_names; /* nonces and tokens; kept over restarts */

    /* The rule by which it should have ignored its latest input, to blame for what follows. */
    const char *ignored_by;
    uint64_t ignored_at;

    struct resources *resources;
    struct receiver *receiver;
    struct deliveries *deliveries;
    struct sender *sender;
    struct work *work;
};

/* A well-formed packet that the host sent or got. */
struct seen {
    struct wire_packet packet;
    struct srdlab_address peer; /* with its service port */
    uint64_t port;              /* the UDP source port */
    const char *extension_rule; /* the rule by which it is valid though not plain, or NULL */
};

/* Puts a rule to the test and gives `holds`. The message, a printf format and its arguments, is
 * worked out only if it does not; it goes on from "the IUT". */
#define JUDGE(view, rule, holds, ...) JUDGE_WITH(SIGHT_PACKETS, view, rule, holds, __VA_ARGS__)

/* For a rule that one packet alone can break. */
#define JUDGE_ALONE(view, rule, holds, ...) JUDGE_WITH(0, view, rule, holds, __VA_ARGS__)

#define JUDGE_WITH(needed, view, rule, holds, ...)                \
    view_pass_on((holds) ? (view_count(view, rule, needed), true) \
                         : (view_accuse(view, rule, needed, __VA_ARGS__), false))

/* So that a JUDGE whose value is not needed draws no warning. */
static inline bool view_pass_on(bool holds)
{
    return holds;
}

/* Counts a test of the rule, and gives whether the observer could see enough for it. */
bool view_count(struct view *view, const char *rule, enum sight needed);

void view_accuse(struct view *view, const char *rule, enum sight needed, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

void view_cannot_check(struct view *view, const char *rule);

/* Runs `check(view, subject, detail)` once `time` and the slack have passed. */
void view_due(struct view *view, uint64_t time, timed_event_fn *check, void *subject,
              uint64_t detail);

/* Whether the host must by now have acted on what happened at that time, which may be NEVER. */
bool view_must_know(const struct view *view, uint64_t time);

void view_should_ignore(struct view *view, const char *rule);

/* The rule to cite for a belief without grounds: `rule`, unless an input has just misled it. */
const char *view_blame(const struct view *view, const char *rule);

/* A datagram that the host sent, with what wire_decode made of it. False if it cannot be read. */
bool view_judge_form(struct view *view, struct srdlab_bytes datagram, const char *problem,
                     const struct wire_packet *packet);

/* Whether a nonce or token is one that the host has not used before. Notes it. */
bool view_is_fresh(struct view *view, uint64_t name);

#define TIME(time) (units_show_time(time).text)
#define VERDICT(verdict) (wire_verdict_name(verdict).text)
#define TYPE(seen) wire_type_name((seen)->packet.type)

#endif
