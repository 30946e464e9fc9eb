#include "support/timer.h"

#include "support/assert.h"
#include "support/number.h"

struct position {
    unsigned level; /* Which digit of the time, counted from the lowest. */
    unsigned slot;  /* That digit's value. */
};

void srd_wheel_init(struct srd_wheel *wheel)
{
    wheel->time = 0;
    wheel->quiet_until = 0;
    for (size_t level = 0; level < SRD_WHEEL_LEVELS; level++) {
        wheel->occupied[level] = 0;
        for (size_t slot = 0; slot < SRD_WHEEL_SLOTS; slot++)
            srd_list_init(&wheel->slots[level][slot]);
    }
}

void srd_timer_init(struct srd_timer *timer, srd_timer_fn *fire)
{
    srd_list_init(&timer->link);
    timer->fire = fire;
}

/* A timer's position need not be stored: the wheel empties a slot when its time enters it, so the
 * result stays the same for as long as the timer is in its slot. */
static struct position position_of(const struct srd_wheel *wheel, srd_time due)
{
    unsigned level = srd_highest_bit((due ^ wheel->time) | 1) / SRD_WHEEL_DIGIT_BITS;

    return (struct position){level, (due >> level * SRD_WHEEL_DIGIT_BITS) % SRD_WHEEL_SLOTS};
}

static void insert(struct srd_wheel *wheel, struct srd_timer *timer)
{
    struct position position = position_of(wheel, timer->due);
    unsigned shift = position.level * SRD_WHEEL_DIGIT_BITS;

    SRD_ASSERT(timer->due >= wheel->time);
    wheel->quiet_until = srd_min(wheel->quiet_until, timer->due >> shift << shift);
    srd_list_append(&wheel->slots[position.level][position.slot], &timer->link);
    wheel->occupied[position.level] |= srd_bit(position.slot);
}

void srd_timer_cancel(struct srd_wheel *wheel, struct srd_timer *timer)
{
    if (!srd_timer_is_set(timer))
        return;
    struct position position = position_of(wheel, timer->due);

    srd_list_remove(&timer->link);
    if (srd_list_empty(&wheel->slots[position.level][position.slot]))
        wheel->occupied[position.level] &= ~srd_bit(position.slot);
}

void srd_timer_set(struct srd_wheel *wheel, struct srd_timer *timer, srd_time due)
{
    srd_timer_cancel(wheel, timer);
    timer->due = srd_max(due, wheel->time);
    insert(wheel, timer);
}

/* The start of the earliest occupied slot, or SRD_NEVER. */
static srd_time earliest(const struct srd_wheel *wheel, struct position *position)
{
    for (unsigned level = 0; level < SRD_WHEEL_LEVELS; level++) {
        if (!wheel->occupied[level])
            continue;
        unsigned shift = level * SRD_WHEEL_DIGIT_BITS;
        srd_time digits = wheel->time >> shift;

        *position = (struct position){level, srd_lowest_bit(wheel->occupied[level])};
        return (digits - digits % SRD_WHEEL_SLOTS + position->slot) << shift;
    }
    return SRD_NEVER;
}

srd_time srd_wheel_next(const struct srd_wheel *wheel)
{
    struct position position = {0};
    srd_time start = earliest(wheel, &position);
    const struct srd_list *slot = &wheel->slots[position.level][position.slot];

    /* A timer that is alone in its slot need not wake the owner just to cascade. */
    if (start != SRD_NEVER && slot->next == slot->previous)
        return SRD_CONTAINER(slot->next, struct srd_timer, link)->due;
    return start;
}

struct srd_timer *srd_wheel_expire(struct srd_wheel *wheel, srd_time now)
{
    struct position position = {0};

    while (wheel->quiet_until <= now && (wheel->quiet_until = earliest(wheel, &position)) <= now) {
        struct srd_list *slot = &wheel->slots[position.level][position.slot];

        SRD_ASSERT(wheel->quiet_until >= wheel->time && !srd_list_empty(slot));
        wheel->time = wheel->quiet_until;
        if (position.level == 0) {
            struct srd_timer *timer = SRD_CONTAINER(slot->next, struct srd_timer, link);

            srd_timer_cancel(wheel, timer);
            return timer;
        }
        while (!srd_list_empty(slot))
            insert(wheel, SRD_CONTAINER(slot->next, struct srd_timer, link));
        wheel->occupied[position.level] &= ~srd_bit(position.slot);
    }
    wheel->time = srd_max(wheel->time, now);
    return NULL;
}

#ifdef SRD_ASSERTIONS
static void check_slot(const struct srd_wheel *wheel, unsigned level, unsigned slot)
{
    const struct srd_list *head = &wheel->slots[level][slot];
    bool is_marked = wheel->occupied[level] & srd_bit(slot);

    SRD_ASSERT(is_marked == !srd_list_empty(head));
    for (struct srd_list *link = head->next; link != head; link = link->next) {
        const struct srd_timer *timer = SRD_CONTAINER(link, struct srd_timer, link);
        struct position position = position_of(wheel, timer->due);

        SRD_ASSERT(timer->due >= wheel->time);
        SRD_ASSERT(position.level == level && position.slot == slot);
    }
}

void srd_wheel_check(const struct srd_wheel *wheel)
{
    for (unsigned level = 0; level < SRD_WHEEL_LEVELS; level++) {
        for (unsigned slot = 0; slot < SRD_WHEEL_SLOTS; slot++)
            check_slot(wheel, level, slot);
    }
}
#endif
