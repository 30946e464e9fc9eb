/* The result of a test. Each list of members gives a struct, and its object in report.json with the
 * members in that order; schema.h has the form of a row, and docs/reports.md what each one means.
 * To add a member to the report, add its row here. */
#ifndef RESULTS_RESULT_H
#define RESULTS_RESULT_H

#include "schema.h"

enum verdict {
    VERDICT_UNKNOWN, /* only in a report that was read from a file */
    VERDICT_PASS,
    VERDICT_FAIL,
    VERDICT_WARN,
    VERDICT_UNSUPPORTED,
    VERDICT_ERROR,
    VERDICTS,
};

enum level {
    LEVEL_MUST,
    LEVEL_SHOULD
};
enum direction {
    DIRECTION_LOCAL,
    DIRECTION_IN,
    DIRECTION_OUT
};
enum deviation {
    DEVIATION_NONE,
    DEVIATION_EXPECTED,
    DEVIATION_FIXED
};

extern const char *const verdict_names[];

#define VIOLATION_MEMBERS(M)                            \
    M(char *, requirement, AS_TEXT_OR_NULL)             \
    M(enum level, level, AS_ENUM, .names = level_names) \
    M(char *, text, AS_TEXT_OR_NULL)                    \
    M(char *, message, AS_TEXT)                         \
    M(char *, host, AS_TEXT_OR_NULL)                    \
    M(uint64_t, time_ns, AS_NUMBER)                     \
    M(uint64_t, frame, AS_NUMBER)                       \
    M(uint64_t, line, AS_NUMBER)                        \
    M(char *, statistic, AS_TEXT, .optional = true)

/* A run of the test in real time that was not conclusive, and so was repeated. */
#define ATTEMPT_MEMBERS(M)                                    \
    M(enum verdict, verdict, AS_ENUM, .names = verdict_names) \
    M(char *, requirement, AS_TEXT_OR_NULL, .optional = true) \
    M(char *, message, AS_TEXT, .optional = true)             \
    M(char *, disturbance, AS_TEXT, .optional = true)

/* A packet, request or event among those that led up to a violation. */
#define EXCHANGE_EVENT_MEMBERS(M)                                                       \
    M(uint64_t, time_ns, AS_NUMBER)                                                     \
    M(enum direction, direction, AS_ENUM, .names = direction_names, .json_name = "way") \
    M(char *, text, AS_TEXT)                                                            \
    M(bool, marked, AS_BOOL)                                                            \
    M(char *, peer, AS_TEXT, .optional = true)                                          \
    M(char *, dropped, AS_TEXT, .optional = true)

#define NETEM_TOTALS_MEMBERS(M)    \
    M(uint64_t, passed, AS_NUMBER) \
    M(uint64_t, dropped, AS_NUMBER)

/* The packets that the network dropped for one cause in one place. */
#define DROP_COUNT_MEMBERS(M) \
    M(char *, cause, AS_TEXT) \
    M(char *, place, AS_TEXT) \
    M(uint64_t, packets, AS_NUMBER)

#define TRAFFIC_MEMBERS(M)                                                       \
    M(GArray *, latency_ns, AS_NUMBERS)                                          \
    M(GArray *, paths, AS_NUMBERS)                                               \
    M(uint64_t, dropped, AS_NUMBER)                                              \
    M(uint64_t, duplicated, AS_NUMBER)                                           \
    M(uint64_t, corrupted, AS_NUMBER)                                            \
    M(uint64_t, reordered, AS_NUMBER)                                            \
    M(uint64_t, marked, AS_NUMBER, .optional = true)                             \
    M(GPtrArray *, drops, AS_OBJECTS, .of = drop_count_schema, .optional = true) \
    M(struct netem_totals *, netem, AS_OBJECT, .of = netem_totals_schema, .optional = true)

#define RESULT_MEMBERS(M)                                                               \
    M(char *, name, AS_TEXT)                                                            \
    M(enum verdict, verdict, AS_ENUM, .names = verdict_names)                           \
    M(char *, title, AS_TEXT)                                                           \
    M(char *, file, AS_TEXT)                                                            \
    M(char **, requirements, AS_TEXTS)                                                  \
    M(GPtrArray *, violations, AS_OBJECTS, .of = result_violation_schema)               \
    M(uint64_t *, checked, AS_PER_REQUIREMENT)                                          \
    M(uint64_t, virtual_ns, AS_NUMBER, .optional = true)                                \
    M(uint64_t, skipped_steps, AS_NUMBER, .optional = true)                             \
    M(char *, fingerprint, AS_TEXT, .optional = true)                                   \
    M(struct traffic *, traffic, AS_OBJECT, .of = traffic_schema, .optional = true)     \
    M(char *, reason, AS_TEXT, .optional = true)                                        \
    M(uint64_t, slack_ns, AS_NUMBER, .optional = true)                                  \
    M(GPtrArray *, attempts, AS_OBJECTS, .of = attempt_schema, .optional = true,        \
      .json_name = "setbacks")                                                          \
    M(GPtrArray *, exchange, AS_OBJECTS, .of = exchange_event_schema, .optional = true) \
    M(char *, transcript, AS_TEXT, .optional = true)                                    \
    M(char *, capture, AS_TEXT, .optional = true)                                       \
    M(char *, plots, AS_TEXT, .optional = true)                                         \
    M(char *, perfetto, AS_TEXT, .optional = true)                                      \
    M(char *, save_error, AS_TEXT, .optional = true, .json_name = "unsaved")            \
    M(char *, scenario, AS_TEXT, .optional = true)                                      \
    M(char *, again, AS_TEXT, .optional = true)                                         \
    M(enum deviation, deviation, AS_ENUM, .names = deviation_names, .optional = true)

SCHEMA_STRUCT(result_violation, VIOLATION_MEMBERS);
SCHEMA_STRUCT(attempt, ATTEMPT_MEMBERS);
SCHEMA_STRUCT(exchange_event, EXCHANGE_EVENT_MEMBERS);
SCHEMA_STRUCT(netem_totals, NETEM_TOTALS_MEMBERS);
SCHEMA_STRUCT(drop_count, DROP_COUNT_MEMBERS);
SCHEMA_STRUCT(traffic, TRAFFIC_MEMBERS);
SCHEMA_STRUCT(result, RESULT_MEMBERS);

typedef struct result result_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(result_t, result_free)

/* These carry a result between processes. Each frees its argument. */
json_t *result_into_json(struct result *result);
struct result *result_from_json(json_t *json);

/* The first violation of a MUST, or else the first of a SHOULD, or NULL. */
const struct result_violation *result_gravest_violation(const struct result *result);

/* Whether it neither passed nor was unsupported. */
bool result_is_problem(const struct result *result);

/* A printable copy of text from outside, fit for every format of report. NULL stays NULL. */
char *result_text(const char *text);

#endif
