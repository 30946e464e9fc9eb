#include "result.h"

#include "common/text.h"

#include <string.h>

const char *const verdict_names[] = {"", "pass", "fail", "warn", "unsupported", "error", NULL};
static const char *const level_names[] = {"MUST", "SHOULD", NULL};
static const char *const direction_names[] = {"local", "in", "out", NULL};
static const char *const deviation_names[] = {"", "expected", "fixed", NULL};

SCHEMA_DEFINE(result_violation, VIOLATION_MEMBERS)
SCHEMA_DEFINE(attempt, ATTEMPT_MEMBERS)
SCHEMA_DEFINE(exchange_event, EXCHANGE_EVENT_MEMBERS)
SCHEMA_DEFINE(netem_totals, NETEM_TOTALS_MEMBERS)
SCHEMA_DEFINE(drop_count, DROP_COUNT_MEMBERS)
SCHEMA_DEFINE(traffic, TRAFFIC_MEMBERS)
SCHEMA_DEFINE(result, RESULT_MEMBERS)

json_t *result_into_json(struct result *result)
{
    g_autoptr(result_t) owned = result;

    return schema_write(result_schema(), owned);
}

struct result *result_from_json(json_t *json)
{
    g_autoptr(json_t) owned = json;

    return schema_read(result_schema(), owned);
}

const struct result_violation *result_gravest_violation(const struct result *result)
{
    for (guint i = 0; i < result->violations->len; i++) {
        const struct result_violation *violation = result->violations->pdata[i];

        if (violation->level == LEVEL_MUST)
            return violation;
    }
    return result->violations->len > 0 ? result->violations->pdata[0] : NULL;
}

bool result_is_problem(const struct result *result)
{
    return result->verdict != VERDICT_PASS && result->verdict != VERDICT_UNSUPPORTED;
}

char *result_text(const char *text)
{
    return text ? text_printable(text, strlen(text)) : NULL;
}
