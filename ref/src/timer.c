#include "timer.h"

#include "number.h"

struct place {
    unsigned level;
    unsigned slot;
};

void srd_wheel_init(struct srd_wheel *wheel)
{
    wheel->time = 0;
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

/* The wheel's time never enters an occupied slot without emptying it, so this stays true. */
static struct place place_of(const struct srd_wheel *wheel, srd_time due)
{
    unsigned level = srd_highest_bit((due ^ wheel->time) | 1) / SRD_WHEEL_DIGIT_BITS;

    return (struct place){level, (due >> level * SRD_WHEEL_DIGIT_BITS) % SRD_WHEEL_SLOTS};
}

static void insert(struct srd_wheel *wheel, struct srd_timer *timer)
{
    struct place place = place_of(wheel, timer->due);

    srd_list_append(&wheel->slots[place.level][place.slot], &timer->link);
    wheel->occupied[place.level] |= srd_bit(place.slot);
}

void srd_timer_cancel(struct srd_wheel *wheel, struct srd_timer *timer)
{
    if (!srd_timer_is_set(timer))
        return;
    struct place place = place_of(wheel, timer->due);

    srd_list_remove(&timer->link);
    if (srd_list_empty(&wheel->slots[place.level][place.slot]))
        wheel->occupied[place.level] &= ~srd_bit(place.slot);
}

void srd_timer_set(struct srd_wheel *wheel, struct srd_timer *timer, srd_time due)
{
    srd_timer_cancel(wheel, timer);
    timer->due = srd_max(due, wheel->time);
    insert(wheel, timer);
}

/* The start of the earliest occupied slot, or SRD_NEVER. */
static srd_time earliest(const struct srd_wheel *wheel, struct place *place)
{
    for (unsigned level = 0; level < SRD_WHEEL_LEVELS; level++) {
        if (!wheel->occupied[level])
            continue;
        unsigned shift = level * SRD_WHEEL_DIGIT_BITS;
        srd_time digits = wheel->time >> shift;

        *place = (struct place){level, srd_lowest_bit(wheel->occupied[level])};
        return (digits - digits % SRD_WHEEL_SLOTS + place->slot) << shift;
    }
    return SRD_NEVER;
}

srd_time srd_wheel_next(const struct srd_wheel *wheel)
{
    struct place place = {0};
    srd_time start = earliest(wheel, &place);
    const struct srd_list *slot = &wheel->slots[place.level][place.slot];

    /* A timer that is alone in its slot need not wake the owner just to sink. */
    if (start != SRD_NEVER && slot->next == slot->previous)
        return SRD_CONTAINER(slot->next, struct srd_timer, link)->due;
    return start;
}

struct srd_timer *srd_wheel_expire(struct srd_wheel *wheel, srd_time now)
{
    struct place place = {0};
    srd_time start;

    while ((start = earliest(wheel, &place)) <= now) {
        struct srd_list *slot = &wheel->slots[place.level][place.slot];

        wheel->time = start;
        if (place.level == 0) {
            struct srd_timer *timer = SRD_CONTAINER(slot->next, struct srd_timer, link);

            srd_timer_cancel(wheel, timer);
            return timer;
        }
        while (!srd_list_empty(slot))
            insert(wheel, SRD_CONTAINER(slot->next, struct srd_timer, link));
        wheel->occupied[place.level] &= ~srd_bit(place.slot);
    }
    wheel->time = srd_max(wheel->time, now);
    return NULL;
}
