/* What became of each packet or message of a run or a capture, for plots and for Perfetto. It knows
 * no protocol: each protocol adds rows, and gives the words for them. */
#ifndef HISTORY_HISTORY_H
#define HISTORY_HISTORY_H

#include "common/json.h"
#include "common/units.h"

enum {
    HISTORY_MAX_FLOWS = 4096,
};

/* report/page/data.js has the same numbers. */
enum history_kind {
    HISTORY_SENT,
    HISTORY_RESENT,
    HISTORY_SPURIOUS, /* sent again, although an earlier copy had arrived */
    HISTORY_ACCEPTED,
    HISTORY_REJECTED,
    HISTORY_KINDS,
};

struct history_row {
    uint64_t time;
    uint64_t frame;   /* or 0 */
    int64_t sequence; /* the number of the packet or message, from the flow's `base` */
    uint64_t delay;   /* from a transmission to its answer, or NEVER */
    int64_t flight;   /* the change that it makes to the bytes in flight */
    uint16_t flow;
    uint16_t port; /* the UDP source port, or 0 */
    uint8_t kind;
    bool is_lost;
};

struct history_words {
    const char *title;    /* "Packets" */
    const char *sequence; /* "PSN" */
    const char *delay;    /* "Round trip" */
    const char *rate;     /* "Goodput" */
    const char *kinds[HISTORY_KINDS];
};

struct window_sample {
    uint64_t time;
    uint64_t bytes;
};

struct history_flow {
    uint16_t index;
    uint64_t id; /* the protocol's own number for it */
    char *name;
    char *host;     /* in a test, the one whose frame numbers its rows have */
    uint64_t token; /* by which an event log names it, or 0 */
    uint64_t base;
    /* A first transmission, by which an event log's clock is matched to this one. */
    uint64_t anchor_sequence;
    uint64_t anchor_time; /* NEVER if there is none */
    GArray *window;       /* of struct window_sample, from the event log */
};

struct history {
    const struct history_words *words;
    GPtrArray *flows;
    GHashTable *flows_by_id;
    GArray *rows;
    guint most_rows;
    uint64_t sampling; /* it has the rows of one sequence number in this many */
    bool lacks_flows;  /* there were more than HISTORY_MAX_FLOWS */
};

/* Beyond `most_rows` it keeps a sample, so that its memory is bounded. */
struct history *history_new(const struct history_words *words, guint most_rows);
void history_free(void *pointer);

/* Finds or adds a flow. A new one has no name, and the caller gives it one. NULL if there are too
 * many. */
struct history_flow *history_flow(struct history *history, uint64_t id);

/* Takes the rows in any order. */
void history_add(struct history *history, const struct history_flow *flow, struct history_row row);

/* Puts the rows in the order of their times, which the writers need. */
void history_sort(struct history *history);

/* Takes the congestion windows from an event log, as ref/README.md describes it. Sets `matched` if
 * the log has a flow of this history. */
bool history_read_event_log(struct history *history, const char *path, bool *matched,
                            GError **error);

/* Both take an array of struct history. The first gives the data of a page's plots. */
char *history_plot_data(const GPtrArray *histories);
bool history_write_perfetto(const GPtrArray *histories, const char *path, GError **error);

#endif
