/* Each container against a plain array that is obviously right. */
#include "fixture.h"
#include "support/number.h"
#include "support/psn_map.h"
#include "transport/device_state.h"

#include <criterion/criterion.h>

enum {
    TIMERS = 200,
    KEYS = 3000,
};

static srd_time earliest_of(const srd_time *due)
{
    srd_time earliest = SRD_NEVER;

    for (size_t i = 0; i < TIMERS; i++)
        earliest = srd_min(earliest, due[i]);
    return earliest;
}

Test(timer, fires_exactly_those_that_are_due_earliest_first)
{
    static struct srd_wheel wheel;
    struct srd_timer timers[TIMERS];
    srd_time due[TIMERS];
    srd_time now = 0;
    uint64_t prng = 2;
    unsigned fired = 0;

    srd_wheel_init(&wheel);
    for (size_t i = 0; i < TIMERS; i++) {
        srd_timer_init(&timers[i], NULL);
        due[i] = SRD_NEVER;
    }
    for (int round = 0; round < 20000; round++) {
        uint64_t index = random_below(&prng, TIMERS);
        struct srd_timer *timer;

        due[index] = random_below(&prng, 5)
                         ? now + random_below(&prng, srd_bit(random_below(&prng, 62)))
                         : SRD_NEVER;
        if (due[index] == SRD_NEVER)
            srd_timer_cancel(&wheel, &timers[index]);
        else
            srd_timer_set(&wheel, &timers[index], due[index]);
        cr_assert_leq(srd_wheel_next(&wheel), earliest_of(due));
        now += random_below(&prng, srd_bit(random_below(&prng, 40)));
        for (; (timer = srd_wheel_expire(&wheel, now)); fired++) {
            cr_assert(due[timer - timers] == earliest_of(due) && due[timer - timers] <= now);
            due[timer - timers] = SRD_NEVER;
        }
        cr_assert(earliest_of(due) > now && srd_wheel_next(&wheel) > now);
    }
    cr_expect_gt(fired, 5000);
}

static uint64_t next_present(const bool *present, uint64_t from, uint64_t end)
{
    while (from < end && !present[from % SRD_MAX_WINDOW])
        from++;
    return from;
}

Test(psn_map, follows_a_sliding_window_and_ends_empty)
{
    struct node *node = node_new(fixture_config(1), 1);
    struct srd_pool *pool = &node->device->pool;
    static bool present[SRD_MAX_WINDOW];
    struct srd_psn_map map = {0};
    uint64_t floor = UINT32_MAX - 50000;
    uint64_t prng = 3;

    for (int round = 20000; round >= 0; round--) {
        uint64_t end = floor + SRD_MAX_WINDOW;
        uint64_t psn = floor + random_below(&prng, SRD_MAX_WINDOW);
        uint64_t step =
            round == 0 ? SRD_MAX_WINDOW : random_below(&prng, round % 1000 < 500 ? 4 : 600);

        cr_assert_eq(srd_psn_map_next(&map, psn, end), next_present(present, psn, end));
        cr_assert_eq(srd_psn_map_find(&map, psn) != NULL, present[psn % SRD_MAX_WINDOW]);
        srd_psn_map_add(&map, pool, psn)->verdict = (uint8_t)psn;
        present[psn % SRD_MAX_WINDOW] = true;
        for (; step > 0; step--, floor++) {
            if (!present[floor % SRD_MAX_WINDOW])
                continue;
            cr_assert_eq(srd_psn_map_find(&map, floor)->verdict, (uint8_t)floor);
            srd_psn_map_remove(&map, pool, floor);
            present[floor % SRD_MAX_WINDOW] = false;
        }
    }
    cr_expect(srd_psn_map_empty(&map));
    node_free(node);
}

struct item {
    struct srd_entry entry;
    struct srd_address address;
    bool is_present;
};

static const struct srd_address *item_address(struct srd_entry *entry)
{
    return &SRD_CONTAINER(entry, struct item, entry)->address;
}

static void add_and_remove(srd_address_fn *address_of, uint64_t stride)
{
    struct node *node = node_new(fixture_config(1), 1);
    struct item items[KEYS] = {0};
    struct srd_table table;
    uint64_t prng = 4;

    srd_table_init(&table, &node->device->pool, 5, address_of);
    for (int round = 0; round < 30000; round++) {
        uint32_t key = (uint32_t)random_below(&prng, KEYS);
        uint64_t number = (address_of ? key % 10 : key) * stride;
        struct item *item = &items[key];

        item->address = fixture_config(key / 100).address;
        item->address.port = (uint16_t)(key / 10 % 10);
        node->failing_percent = round < 2000 ? 100 : 0;
        cr_assert_eq(srd_table_find(&table, address_of ? &item->address : NULL, number),
                     item->is_present ? &item->entry : NULL);
        if (item->is_present)
            srd_table_remove(&table, &item->entry);
        else
            srd_table_add(&table, &item->entry, number);
        item->is_present = !item->is_present;
    }
    cr_expect_geq(table.bucket_count, table.count);
    node_free(node);
}

Test(table, finds_what_it_holds_even_when_it_cannot_grow)
{
    add_and_remove(item_address, 1);
    add_and_remove(NULL, 1);
    add_and_remove(NULL, 4096);
}
