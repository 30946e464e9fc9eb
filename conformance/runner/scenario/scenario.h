/* A scenario, parsed and checked. docs/scenarios.md describes the language. */
#ifndef SCENARIO_SCENARIO_H
#define SCENARIO_SCENARIO_H

#include "common/extensions.h"
#include "expression.h"
#include "network/model/fabric.h"
#include "protocols/requirements/requirements.h"

enum verb {
    DO_NETEM,
    DO_TRACE,
    DO_PATH_MTU,
    DO_CHANGE_PORTS, /* `link` or `port` */
    DO_HEAL,
    DO_POST_SEND,
    DO_POST_WRITE,
    DO_POST_READ,
    DO_POST_ATOMIC,
    DO_POST_RECV,
    DO_CREATE_QP,
    DO_CREATE_REGION,
    DO_DESTROY,
    DO_FAIL,
    DO_CONNECT,
    DO_DISCONNECT,
    DO_MODIFY,
    DO_PAUSE,
    DO_RESUME,
    DO_RESTART,
    DO_STARVE,
    DO_LEAP,
    DO_FAULT_SEND,
    DO_FAULT_RECEIVE,
    DO_FAULT_OFF,
    DO_STREAM,
    DO_OPEN,
    DO_GRANT,
    DO_INJECT,
    DO_INJECT_RAW,
    DO_ANSWER,
    DO_ANSWER_OFF,
    DO_SET_CLOCK,
    DO_EXPECT,
    DO_EXPECT_MEMORY,
    DO_EXPECT_COUNTER,
    DO_EXPECT_DRAINED,
    DO_INSPECT_MEMORY,
    DO_INSPECT_COUNTERS,
    DO_CHECK,
    DO_ASSUME,
    DO_SETTLE,
    DO_WAIT,
    DO_AT,
    DO_JUMP,
    DO_FORGET,
    DO_MARK,
    DO_REPEAT,
    DO_UNTIL,
    DO_END,
};

/* What an expectation or an answer is about. Those below are the protocol's packet types. */
enum {
    ABOUT_PACKET = MAX_PACKET_TYPES,
    ABOUT_DATA,
    ABOUT_VERDICT,
    ABOUT_COMPLETION,
    ABOUT_RECEIVED,
    ABOUT_ANYTHING,
};

/* Which of `expect`, `expect no` and `await` a step is. */
enum expectation {
    MUST_HAPPEN,
    MUST_NOT_HAPPEN,
    MAY_HAPPEN, /* the rest of the test depends on it */
};

enum stream_op {
    STREAM_SEND,
    STREAM_WRITE,
    STREAM_WRITE_IMMEDIATE,
    STREAM_READ,
    STREAM_MIX,
};

/* From when a clock counts. */
enum clock_origin {
    SINCE_BOOT,
    SINCE_LAUNCH, /* of the program */
    SINCE_START,  /* of the test, when the stack is configured */
};

struct range_expression {
    struct expression *first;
    struct expression *last; /* NULL for one PSN */
    struct expression *verdict;
};

/* One of the last five members holds the value. */
struct argument {
    unsigned key;
    enum comparison comparison;
    bool is_condition; /* of an `expect` or `answer`: a number to compare with what the IUT did */
    struct expression *number;
    GBytes *bytes;
    GArray *ranges;
    char *word;
    unsigned name; /* also for bytes given as NAME.data */
};

struct statement {
    enum verb verb;
    unsigned line;
    char *text;
    const struct requirement *rule; /* what a failure here breaks; may be NULL */
    unsigned about;                 /* the kind of packet or completion that it concerns */
    enum expectation expectation;
    bool is_lenient; /* it is passed over if it is not met, or cannot be done */
    GArray *arguments;
    unsigned binds; /* a name, or NO_NAME */
    /* A name. For `repeat` it is the index of its `end`, and for `until` and `end` that of their
     * `repeat`. */
    unsigned target;

    struct expression *left; /* also the one value of wait, at, repeat and pathmtu */
    struct expression *right;
    enum comparison comparison;
    struct fabric_location place;
    struct netem *netem;
    const struct trace *trace;
    struct port_change *change;
};

enum {
    /* Without `hosts` there is one IUT, and the scenario plays the other three, and those that
     * `host` adds. */
    HOST_IUT,
    HOST_PEER,
    HOST_OTHER,
    HOST_SIBLING,
    SCRIPTED_HOSTS,
    MAX_HOSTS = 64, /* that are IUTs */
    MAX_SCRIPTED_HOSTS = 2048,
    MAX_NESTING = 8,
};

struct scenario {
    char *file; /* for messages */
    char *title;
    const struct protocol *protocol; /* whose words it has; SRD also for the service profile */
    uint64_t capabilities;
    uint64_t extensions; /* that the IUT and the scripted peers have turned on */
    bool has_network;
    unsigned hosts;             /* they are the first names */
    GArray *addresses;          /* by host, those that `host` gives; the others have port 0 */
    GArray *address_lines;      /* by host, the line of its `host` statement; or 0 */
    unsigned paths;             /* with a topology, the switches of its top tier */
    struct topology *topology;  /* or NULL */
    struct port_settings ports; /* with which the topology's ports start */
    uint64_t seed;              /* NEVER unless the scenario fixes its random numbers */
    uint64_t mtu;
    bool ipv6;
    struct srdlab_timers timers; /* requested; 0 where the IUT's own will do */
    struct names *names;
    GHashTable *traces; /* by path, so that many steps share one */
    GArray *statements;
    GPtrArray *rules; /* that it cites */
};

/* Errors give file, line and cause. `file` is the name for those. Traces are looked for in
 * `folders`, a list that ends with NULL. */
struct scenario *scenario_parse(const char *file, const char *text, const char *const *folders,
                                GError **error);

/* For text that a fuzzer wrote. Leaves out each step that is wrong, needs a capability beyond
 * those, or names a file. Appends the rest to `kept`, which is then the text of the same scenario.
 * NULL if there still is none. */
struct scenario *scenario_salvage(const char *text, uint64_t capabilities, GString *kept);

/* The address of a host in virtual time. The sibling is a second device at the peer's usual IP
 * address. */
struct srdlab_address scenario_address(const struct scenario *scenario, unsigned host,
                                       bool is_ipv6);

/* The extensions whose packet types the scenario's hosts may know. */
static inline uint64_t scenario_known_extensions(const struct scenario *scenario)
{
    return scenario->capabilities & SRDLAB_CAN_STATELESS ? EXTENSION_STATELESS : 0;
}

/* Takes NULL. */
void scenario_free(struct scenario *scenario);

/* The first with that key, or NULL. */
const struct argument *statement_argument(const struct statement *statement, unsigned key);

/* Whether either side of its comparison has the variable. */
bool statement_reads(const struct statement *statement, enum variable variable);

/* Capabilities. A mix needs none: it is of whatever the IUT can do. */
uint64_t stream_op_needs(enum stream_op op);

/* By enum stream_op; ends with NULL. */
extern const char *const stream_op_names[];

/* By enum clock_origin; ends with NULL. */
extern const char *const clock_origin_names[];

/* The values of the key `error`, ending with NULL, and the errno of each. */
extern const char *const socket_error_names[];
extern const int socket_error_numbers[];

#endif
