#include "alarm.h"

static int compare_alarms(const void *left, const void *right)
{
    const struct alarm *a = left;
    const struct alarm *b = right;

    if (a->due != b->due)
        return a->due < b->due ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static struct alarm *first_alarm(const struct clock *clock)
{
    GTreeNode *node = g_tree_node_first(clock->alarms);

    return node ? g_tree_node_key(node) : NULL;
}

void clock_init(struct clock *clock, uint64_t now)
{
    *clock = (struct clock){.now = now, .alarms = g_tree_new(compare_alarms)};
}

void clock_clear(struct clock *clock)
{
    g_tree_destroy(clock->alarms);
}

uint64_t clock_next(const struct clock *clock)
{
    const struct alarm *alarm = first_alarm(clock);

    return alarm ? alarm->due : NEVER;
}

bool clock_ring(struct clock *clock)
{
    struct alarm *alarm = first_alarm(clock);

    if (!alarm || alarm->due > clock->now)
        return false;
    alarm_cancel(alarm);
    alarm->ring(alarm->owner);
    return true;
}

void alarm_init(struct alarm *alarm, struct clock *clock, void (*ring)(void *), void *owner)
{
    *alarm = (struct alarm){.clock = clock, .ring = ring, .owner = owner, .due = NEVER};
}

void alarm_set(struct alarm *alarm, uint64_t due)
{
    alarm_cancel(alarm);
    if (due == NEVER)
        return;
    alarm->due = due;
    alarm->order = alarm->clock->settings++;
    g_tree_insert(alarm->clock->alarms, alarm, alarm);
}

void alarm_set_by(struct alarm *alarm, uint64_t due)
{
    if (due < alarm->due)
        alarm_set(alarm, due);
}

void alarm_cancel(struct alarm *alarm)
{
    if (alarm->due != NEVER)
        g_tree_remove(alarm->clock->alarms, alarm);
    alarm->due = NEVER;
}
