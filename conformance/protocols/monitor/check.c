#include "check.h"

#include <string.h>

enum {
    COUNT_SLOTS = 1024, /* several times the number of places that cite a rule */
};

struct check_log {
    violation_fn *report;
    void *context;
    /* An open-addressed table, keyed by the address of the rule's string literal. With a GHashTable
     * the counting takes a third of an audit's time. */
    struct count_slot {
        const char *rule;
        struct check_count count;
    } slots[COUNT_SLOTS];
};

struct check_log *check_log_new(violation_fn *report, void *context)
{
    struct check_log *log = g_new0(struct check_log, 1);

    log->report = report;
    log->context = context;
    return log;
}

void check_log_free(struct check_log *log)
{
    g_free(log);
}

struct check_count check_log_count(const struct check_log *log,
                                   const struct requirement *requirement)
{
    struct check_count sum = {0};

    for (size_t i = 0; i < COUNT_SLOTS; i++) {
        const struct count_slot *slot = &log->slots[i];

        if (slot->rule && strcmp(slot->rule, requirement->id) == 0) {
            sum.checked += slot->count.checked;
            sum.not_checkable += slot->count.not_checkable;
        }
    }
    return sum;
}

static struct check_count *count_of(struct check_log *log, const char *rule)
{
    size_t at = (uintptr_t)rule % COUNT_SLOTS;

    while (log->slots[at].rule && log->slots[at].rule != rule)
        at = (at + 1) % COUNT_SLOTS;
    log->slots[at].rule = rule;
    return &log->slots[at].count;
}

void checker_cannot_check(struct checker *checker, const char *rule)
{
    count_of(checker->log, rule)->not_checkable++;
}

bool checker_count(struct checker *checker, const char *rule, enum visibility needed)
{
    if ((checker->visibility & needed) != needed) {
        checker_cannot_check(checker, rule);
        return false;
    }
    count_of(checker->log, rule)->checked++;
    return true;
}

void checker_count_many(struct checker *checker, const char *rule, uint64_t checks)
{
    if (checks > 0 && checker_count(checker, rule, VISIBLE_PACKETS))
        count_of(checker->log, rule)->checked += checks - 1;
}

void checker_report(struct checker *checker, const char *rule, enum visibility needed,
                    const char *format, ...)
{
    va_list arguments;

    if (!checker_count(checker, rule, needed))
        return;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    struct violation violation = {
        .requirement = requirements_find(rule),
        .host = checker->host,
        .device = &checker->address,
        .time = checker->now,
        .frame = checker->frame,
        .message = message,
        .wr = checker->wr,
    };

    checker->log->report(checker->log->context, &violation);
}
