#include "address.h"
#include "event_queue.h"
#include "prng.h"
#include "text.h"

#include <criterion/criterion.h>

Test(units, read_times_rates_and_percentages)
{
    static const char *const bad_times[] = {"",       "5",   "ms",    "1,5ms",
                                            "1.2.3s", "-1s", "1e3us", "90000s"};
    uint64_t value;
    double share;

    cr_expect(units_time("1.5MS", 0, &value, NULL) && value == 1500000);
    cr_expect(units_time("7", MICROSECOND, &value, NULL) && value == 7000);
    cr_expect(units_time("3µs", 0, &value, NULL) && value == 3000);
    cr_expect(units_rate("2.5Gbit", &value, NULL) && value == 2500000000);
    cr_expect(units_rate("1kibps", &value, NULL) && value == 8192);
    cr_expect(units_probability("12.5%", &share, NULL) && share == 0.125);
    cr_expect_not(units_probability("101%", &share, NULL));
    cr_expect_not(units_count("18446744073709551616", UINT64_MAX, &value, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(bad_times); i++)
        cr_expect_not(units_time(bad_times[i], 0, &value, NULL), "'%s'", bad_times[i]);
}

Test(text, makes_any_bytes_printable)
{
    static const char bytes[] = "a\x1B[2J\xFF\0é\xEF\xBF\xBF\n";
    g_autofree char *text = text_printable(bytes, sizeof bytes - 1);

    cr_expect_str_eq(text, "a\\x1B[2J\\xFF\\x00é\\xEF\\xBF\\xBF\n");
}

Test(text, unhex_takes_exactly_the_hexadecimal_digits)
{
    for (int byte = 0; byte <= UINT8_MAX; byte++) {
        const char digits[] = {'0', (char)byte};
        g_autoptr(GBytes) bytes = text_unhex(digits, 2);

        cr_assert_eq(bytes ? *(const uint8_t *)g_bytes_get_data(bytes, NULL) : -1,
                     g_ascii_xdigit_value((char)byte));
    }
}

Test(address, survives_being_text)
{
    static const char *const good[] = {"192.0.2.1:7373", "[2001:db8::1]:1"};
    static const char *const bad[] = {
        "", ":", "[:1", "[]:1", "192.0.2.1", "::1:5", "192.0.2.1:65536"};
    struct srdlab_address address;

    for (size_t i = 0; i < G_N_ELEMENTS(good); i++)
        cr_expect(address_parse(good[i], &address) &&
                  text_is(address_show(&address).text, good[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        cr_expect_not(address_parse(bad[i], &address), "'%s'", bad[i]);
}

static void check_order(void *latest, void *subject, uint64_t rank)
{
    (void)subject;
    cr_assert_gt(rank, *(uint64_t *)latest);
    *(uint64_t *)latest = rank;
}

Test(events, runs_by_time_and_then_by_order_of_adding)
{
    uint64_t latest = 0;
    struct event_queue *events = event_queue_new(&latest);
    struct prng prng = {1};
    int ran = 0;

    for (uint64_t i = 1; i <= 999; i++) {
        uint64_t time = prng_next(&prng) % 50;

        event_queue_add(events, (struct timed_event){time, check_order, .detail = time * 1000 + i});
    }
    for (; event_queue_next(events) != NEVER; ran++)
        event_queue_run_next(events);
    cr_expect_eq(ran, 999);
    event_queue_free(events);
}
