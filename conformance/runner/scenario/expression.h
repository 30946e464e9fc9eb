/* Sums and products of numbers, variables and members of named things, such as "2*rto_max+1ms". */
#ifndef SCENARIO_EXPRESSION_H
#define SCENARIO_EXPRESSION_H

#include "keys.h"
#include "network/model/drop.h"

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

enum variable {
    V_DEADLINE,
    V_IDLE,
    V_RTO_MAX,
    V_ACK_DELAY,
    V_RNR_MIN,
    V_RNR_MAX,
    V_LATENCY,
    V_NOW,
    V_I, /* those above are times */
    V_MAX_SEND,
    V_MAX_MESSAGE,
    V_POSTED, /* those from here on are counts since the last `mark` */
    V_SUCCEEDED,
    V_FAILED,
    V_DELIVERED,
    V_SENT,
    V_RESENT,
    V_PACKETS,
    V_PORTS,
    V_DROPPED,
    V_DUPLICATED,
    V_CORRUPTED,
    V_REORDERED,
    V_MARKED,
    V_DROPPED_BY,                        /* dropped.loss and so on, by enum drop_cause */
    V_PATH = V_DROPPED_BY + DROP_CAUSES, /* route0, route1, ... */
};

enum comparison {
    EQUAL,
    UNEQUAL,
    LESS,
    AT_MOST,
    GREATER,
    AT_LEAST,
};

enum operand_kind {
    OPERAND_LITERAL,
    OPERAND_VARIABLE,
    OPERAND_MEMBER,
};

struct operand {
    char sign; /* before it: + - * or / */
    enum operand_kind kind;
    uint64_t value; /* the literal, the enum variable, or the name */
    unsigned key;
    bool is_time;
};

struct expression {
    bool relative; /* it began with a sign: a PSN counted from its context's first */
    unsigned count;
    struct operand operands[];
};

/* Free it with g_free. */
struct expression *expression_parse(const char *text, const struct names *names, GError **error);

/* Whether a word is a variable or a constant. */
bool expression_reserves(const struct vocabulary *words, const char *word);

bool expression_has_time(const struct expression *expression);
bool expression_has_counts(const struct expression *expression);
bool expression_has_variable(const struct expression *expression, enum variable variable);

/* Gives the value if it needs nothing from a run. */
bool expression_is_constant(const struct expression *expression, uint64_t *value);

/* Arithmetic wraps at 2^64, and division by zero gives zero. */
typedef uint64_t operand_fn(void *context, const struct operand *operand);
uint64_t expression_value(const struct expression *expression, operand_fn *value_of, void *context);

/* Reads the comparison at the start of the text, and gives its length, or 0. */
size_t comparison_parse(const char *text, enum comparison *comparison);
bool comparison_holds(uint64_t left, enum comparison comparison, uint64_t right);

#endif
