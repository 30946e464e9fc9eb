#include "rule.h"

#include "common/text.h"
#include "protocols/srd/codec/describe.h"

#include <string.h>

/* Parses "5", "5..9" or "5..". */
static bool parse_range(const char *text, uint64_t *first, uint64_t *last, GError **error)
{
    g_auto(GStrv) ends = g_strsplit(text, "..", 2);

    *last = UINT64_MAX;
    if (ends[0] && units_count(ends[0], UINT64_MAX, first, NULL)) {
        if (!ends[1])
            *last = *first;
        if (!ends[1] || !*ends[1] ||
            (units_count(ends[1], UINT64_MAX, last, NULL) && *last >= *first))
            return true;
    }
    return fail(error, "'%s' is no number or range, such as 5, 5..9 or 5..", text);
}

static bool parse_index(const char *word, const char *kind, unsigned count, int *index,
                        GError **error)
{
    uint64_t number;

    if (!word || !units_count(word, count - 1, &number, NULL))
        return fail(error, "'%s' takes a number from 0 to %u", kind, count - 1);
    *index = (int)number;
    return true;
}

static bool parse_selector(const char *word, struct rule_bounds bounds, struct rule *rule,
                           GError **error)
{
    static const char *const opcodes[] = {"send", "write", "read", NULL};
    g_auto(GStrv) halves = g_strsplit(word, "=", 2);
    const char *key = halves[0];
    const char *value = halves[1];
    struct srd_trap *trap = &rule->trap;

    if (text_is(key, "device"))
        return parse_index(value, key, bounds.devices, &rule->device, error);
    if (text_is(key, "size"))
        return parse_range(value, &trap->min_size, &trap->max_size, error);
    if (text_is(key, "wr"))
        return parse_range(value, &trap->first, &trap->last, error) &&
               (trap->first > 0 || fail(error, "WRs count from 1"));
    if (text_is(key, "every"))
        return (units_count(value, UINT64_MAX, &trap->every, NULL) && trap->every > 0) ||
               fail(error, "'every' takes a number above 0");
    if (!text_is(key, "op"))
        return fail(error, "'%s' is none of device, op, size, wr and every", key);
    int opcode = text_index(value, opcodes);

    trap->opcodes = UINT64_C(1) << MAX(opcode, 0);
    return opcode >= 0 || fail(error, "'op' takes send, write or read");
}

static bool parse_time(const char *word, uint64_t *time, GError **error)
{
    return (word && units_time(word, 0, time, NULL) && *time > 0) ||
           fail(error, "a time such as 50ms has to follow");
}

static bool parse_status(const char *word, struct rule *rule, GError **error)
{
    uint64_t status = 0;

    if (word && !wire_status_named(word, &status))
        units_count(word, UINT8_MAX, &status, NULL);
    rule->status = (enum srd_status)status;
    return status > 0 || fail(error, "'status' takes a failure's name, such as unresponsive, or a "
                                     "number from 1 to 255");
}

/* Returns the next word. At the end it returns NULL and does not advance. */
static const char *take(char ***words)
{
    return **words ? *(*words)++ : NULL;
}

/* Parses "[N] [for TIME]". */
static bool parse_device_and_time(char ***words, struct rule_bounds bounds, struct rule *rule,
                                  GError **error)
{
    bool can_end = rule->action == ACTION_CUT || rule->action == ACTION_DOWN;

    if (**words && !text_is(**words, "for") &&
        !parse_index(take(words), "device", bounds.devices, &rule->target, error))
        return false;
    if (!can_end || !text_is(**words, "for"))
        return true;
    take(words);
    return parse_time(take(words), &rule->time, error);
}

static bool parse_action(char ***words, struct rule_bounds bounds, struct rule *rule,
                         GError **error)
{
    static const char *const on_devices[] = {"kill", "cut", "down", "up", NULL};
    const char *name = take(words);
    const char *argument = take(words);

    if (text_is(name, "rnr")) {
        rule->action = ACTION_RNR;
        return !argument || parse_time(argument, &rule->time, error);
    }
    if (text_is(name, "hold")) {
        rule->action = ACTION_HOLD;
        return parse_time(argument, &rule->time, error);
    }
    if (text_is(name, "status")) {
        rule->action = ACTION_STATUS;
        rule->is_sent = text_is(**words, "sent") && take(words);
        return parse_status(argument, rule, error);
    }
    if (text_is(name, "kill") && (text_is(argument, "route") || text_is(argument, "path"))) {
        rule->action = ACTION_KILL_PATH;
        return parse_index(take(words), "route", bounds.paths, &rule->target, error);
    }
    if (text_index(name, on_devices) >= 0 && text_is(argument, "device")) {
        rule->action = (enum action)(ACTION_KILL_DEVICE + text_index(name, on_devices));
        return parse_device_and_time(words, bounds, rule, error);
    }
    return fail(error, "it has to end in rnr, status, hold, kill route, or else kill, cut, down or "
                       "up with 'device'");
}

static bool parse_words(char **words, struct rule_bounds bounds, struct rule *rule, GError **error)
{
    *rule = (struct rule){RULE_ANY, {UINT64_MAX, .max_size = UINT64_MAX}, .target = RULE_ANY};
    while (*words && strchr(*words, '=')) {
        if (!parse_selector(take(&words), bounds, rule, error))
            return false;
    }
    struct srd_trap *trap = &rule->trap;

    if (trap->first == 0) {
        trap->first = MAX(trap->every, 1);
        trap->last = trap->every ? UINT64_MAX : 1;
    }
    trap->every = MAX(trap->every, 1);
    return parse_action(&words, bounds, rule, error) &&
           (!*words || fail(error, "'%s' is one word too many", *words));
}

bool rule_parse(const char *text, struct rule_bounds bounds, struct rule *rule, GError **error)
{
    g_auto(GStrv) words = text_words(text);

    if (parse_words(words, bounds, rule, error))
        return true;
    g_prefix_error(error, "in the fault '%s': ", text);
    return false;
}
