/* An impairment in the syntax of tc-netem(8). */
#ifndef MODEL_NETEM_H
#define MODEL_NETEM_H

#include "common/units.h"

enum netem_distribution {
    NETEM_UNIFORM,
    NETEM_NORMAL,
    NETEM_PARETO,
    NETEM_PARETO_NORMAL,
};

/* By enum netem_distribution; ends with NULL. */
extern const char *const netem_distribution_names[];

enum netem_loss_model {
    NETEM_LOSS_RANDOM,
    NETEM_LOSS_STATE,
    NETEM_LOSS_GILBERT_ELLIOTT,
};

struct netem_chance {
    double probability;
    double correlation;
};

struct netem {
    uint64_t limit; /* packets, those being delayed included */
    uint64_t delay;
    uint64_t jitter;
    double delay_correlation;
    enum netem_distribution distribution;
    enum netem_loss_model loss_model;
    struct netem_chance loss;
    struct {
        double p13, p31, p32, p23, p14;
    } state;
    struct {
        double to_bad, to_good, loss_when_bad, loss_when_good;
    } gilbert;
    bool marks_ecn; /* a packet that is ECN-capable is marked CE in place of being lost */
    struct netem_chance duplicate;
    struct netem_chance corrupt;
    struct netem_chance reorder;
    uint64_t gap;
    uint64_t rate;    /* bits a second; 0 for no limit */
    int64_t overhead; /* bytes added to each packet for the rate */
    uint64_t seed;
    char for_tc[512]; /* these options, written so that every release of tc reads them alike */
};

/* `words` ends with NULL, and may be a whole line that tc prints or takes. What the model cannot
 * do, such as `slot`, is an error that says so. */
bool netem_parse(char *const *words, struct netem *netem, GError **error);

/* Like netem_parse, but from one string, as a command line gives it. */
bool netem_parse_text(const char *text, struct netem *netem, GError **error);

#endif
