#include "usage.h"

#include <glib.h>

enum {
    FEWEST_OBJECTS = 4,
    SMALLEST_BUFFER_LIMIT = 1 << 20,
};

static void add_object(struct object_count *count)
{
    count->now++;
    count->peak = MAX(count->peak, count->now);
}

void usage_add(struct usage *usage, const struct srdlab_request *request)
{
    enum srdlab_op op = request->op;

    if (op == SRDLAB_CONFIGURE)
        *usage = (struct usage){0};
    if (op == SRDLAB_CONFIGURE || op == SRDLAB_CREATE_QP)
        add_object(&usage->qps);
    if (op == SRDLAB_CONNECT)
        add_object(&usage->ahs);
    if (op == SRDLAB_REGISTER)
        add_object(&usage->regions);
    usage->qps.now -= op == SRDLAB_DESTROY_QP;
    usage->ahs.now -= op == SRDLAB_DISCONNECT;
    usage->regions.now -= op == SRDLAB_DEREGISTER;
    usage->is_starved |= op == SRDLAB_STARVE && request->count > 0;
}

static bool may_be_full(const struct object_count *count)
{
    return count->now >= MAX(count->peak, FEWEST_OBJECTS);
}

bool usage_allows_refusal(const struct usage *usage, const struct srdlab_request *request)
{
    enum srdlab_op op = request->op;

    if (op == SRDLAB_HELLO || op == SRDLAB_CONFIGURE || op == SRDLAB_RESET || op == SRDLAB_PACKET ||
        op == SRDLAB_ADVANCE)
        return false;
    return usage->is_starved || op == SRDLAB_COUNTER ||
           MAX(request->data.size, request->length) > SMALLEST_BUFFER_LIMIT ||
           (op == SRDLAB_CREATE_QP && may_be_full(&usage->qps)) ||
           (op == SRDLAB_CONNECT && may_be_full(&usage->ahs)) ||
           (op == SRDLAB_REGISTER && may_be_full(&usage->regions));
}
