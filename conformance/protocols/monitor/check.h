/* How a monitor checks a requirement: the CHECK macro, the violations that it reports, and the
 * count of checks for each requirement.
 *
 * A `rule` is the id of a requirement, such as "SRD-ACK-3". It must be a string literal. */
#ifndef MONITOR_CHECK_H
#define MONITOR_CHECK_H

#include "common/units.h"
#include "protocols/requirements/requirements.h"

#include <inttypes.h>
#include <srdlab/iut.h>

/* What can be observed of a host. A rule that needs more is counted as not checkable. */
enum visibility {
    VISIBLE_NOTHING = 0, /* any packet or call may have been missed */
    VISIBLE_PACKETS = 1, /* every packet, at the host itself, since it started */
    VISIBLE_CALLS = 2,   /* every call and completion */
    VISIBLE_ALL = VISIBLE_PACKETS | VISIBLE_CALLS,
};

/* A broken requirement. The device and the message are valid only during the callback. */
struct violation {
    const struct requirement *requirement;
    unsigned host; /* as in struct event; always 0 from a passive checker */
    const struct srdlab_address *device;
    uint64_t time;
    uint64_t frame;      /* 0 if no packet shows it */
    const char *message; /* continues a sentence that begins with "the IUT" */
    uint64_t wr;         /* the id of the WR that it is about, or 0 if the monitor does not say */
};

struct check_count {
    uint64_t checked;       /* how often the rule was tested, whether it held or not */
    uint64_t not_checkable; /* how often it applied, but too little was visible to test it */
};

typedef void violation_fn(void *context, const struct violation *violation);

/* A check log counts checks and passes violations to `report`. Several monitors may share one. */
struct check_log *check_log_new(violation_fn *report, void *context);
void check_log_free(struct check_log *log);
struct check_count check_log_count(const struct check_log *log,
                                   const struct requirement *requirement);

/* Says which host a check is about, and when. A monitor has one for each host and keeps it up to
 * date, and a violation takes its members from here. */
struct checker {
    struct check_log *log;
    unsigned host;
    enum visibility visibility;
    struct srdlab_address address;
    uint64_t now;
    uint64_t frame; /* of the packet that is being checked, or 0 */
    uint64_t wr;    /* the id of the WR that is being checked, or 0 */
};

/* Checks a rule that needs all of the host's packets to be visible, and evaluates to `holds`. The
 * remaining arguments are the violation's message as for printf. They are evaluated only if the
 * rule does not hold. */
#define CHECK(checker, rule, holds, ...) \
    CHECK_NEEDING(VISIBLE_PACKETS, checker, rule, holds, __VA_ARGS__)

/* The same for a rule that a single packet or call can break, whatever else was missed. */
#define CHECK_ALONE(checker, rule, holds, ...) \
    CHECK_NEEDING(VISIBLE_NOTHING, checker, rule, holds, __VA_ARGS__)

/* The same for a rule that needs the given visibility. */
#define CHECK_NEEDING(needed, checker, rule, holds, ...)                \
    check_result((holds) ? (checker_count(checker, rule, needed), true) \
                         : (checker_report(checker, rule, needed, __VA_ARGS__), false))

/* Formats a time for a violation's message. */
#define TIME(time) (units_show_time(time).text)

/* Keeps the compiler from warning about a CHECK whose value is not used. */
static inline bool check_result(bool holds)
{
    return holds;
}

/* Counts one check of the rule, and returns whether enough was visible for it. */
bool checker_count(struct checker *checker, const char *rule, enum visibility needed);

/* Counts that many checks of a rule that packets show. */
void checker_count_many(struct checker *checker, const char *rule, uint64_t checks);

/* Counts one check of the rule, and reports a violation if enough was visible for it. */
void checker_report(struct checker *checker, const char *rule, enum visibility needed,
                    const char *format, ...) G_GNUC_PRINTF(4, 5);

/* Counts a case in which the rule applied but could not be checked. */
void checker_cannot_check(struct checker *checker, const char *rule);

#endif
