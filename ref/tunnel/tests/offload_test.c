#include "core/offload.h"
#include "packets.h"
#include "support/number.h"

#include <criterion/criterion.h>
#include <string.h>

static uint8_t bytes[IP_MAX_SIZE];
static uint8_t expected[IP_MAX_SIZE];
static struct coalescer coalescer;
static struct packet_plan whole;
static size_t segment_size;
static size_t taken; /* Of the payload. */
static size_t writes;

static struct packet_plan tcp_plan(bool is_ipv4, size_t payload)
{
    return (struct packet_plan){plan_address(is_ipv4, 1, 1000),
                                plan_address(is_ipv4, 2, 80),
                                is_ipv4,
                                IP_TCP,
                                .tcp_flags = PLAN_ACK,
                                .payload = payload};
}

static void take_segment(void *context, const uint8_t *packet, size_t size)
{
    struct packet_plan plan = whole;

    plan.is_partial = false;
    plan.payload = srd_min(segment_size, whole.payload - taken);
    plan.sequence += (uint32_t)taken;
    plan.id = (uint16_t)(plan.id + (plan.is_ipv4 ? taken / segment_size : 0));
    plan.tcp_flags &= (uint8_t)~(taken > 0 ? PLAN_CWR : 0);
    taken += plan.payload;
    plan.tcp_flags &= (uint8_t)~(taken < whole.payload ? PLAN_FIN | PLAN_PSH : 0);
    if (plan_build(&plan, expected) != size || memcmp(packet, expected, size) != 0)
        cr_assert_fail("wrong segment at %zu of %zu, by %zu", taken, whole.payload, segment_size);
    if (context)
        coalescer_add(context, packet, size);
}

static void expect_whole(void *context, const struct offload *offload, const uint8_t *joined,
                         size_t size)
{
    (void)context;
    writes++;
    cr_assert(size == plan_build(&whole, expected) && memcmp(joined, expected, size) == 0);
    cr_assert(offload->segment_size == (whole.payload > segment_size ? segment_size : 0) &&
              offload->header_size == plan_headers(&whole) && offload->needs_checksum &&
              offload->checksum_start == plan_ip_header(&whole) && offload->checksum_offset == 16);
}

static void draw_whole(uint64_t *prng)
{
    whole = tcp_plan(srd_prng_below(prng, 2), 0);
    whole.is_partial = true;
    whole.ecn = (uint8_t)srd_prng_below(prng, 4);
    whole.id = (uint16_t)(0 - srd_prng_below(prng, 100));
    whole.sequence = 0 - srd_prng_below(prng, 100000);
    whole.ip_options = 4 * (size_t)srd_prng_below(prng, 11);
    whole.tcp_options = 4 * (size_t)srd_prng_below(prng, 11);
    segment_size = 1 + srd_prng_below(prng, 2U << srd_prng_below(prng, 13));
    whole.payload = (1 + srd_prng_below(prng, 12)) * segment_size + srd_prng_below(prng, 3);
    whole.payload = srd_max(whole.payload - 1, 1);
    whole.payload = srd_min(whole.payload, IP_MAX_SIZE - plan_headers(&whole));
}

static void segment_whole(struct coalescer *into)
{
    const struct offload offload = {segment_size, 0, true, plan_ip_header(&whole), 16};

    taken = 0;
    cr_assert(offload_segment(bytes, plan_build(&whole, bytes), &offload, take_segment, into));
    cr_assert_eq(taken, whole.payload);
}

Test(offload, segmenting_and_then_coalescing_changes_nothing)
{
    uint64_t prng = 0;

    coalescer.write = expect_whole;
    for (size_t i = 0; i < 1000; i++) {
        draw_whole(&prng);
        whole.tcp_flags |= i % 2 ? PLAN_PSH : 0;
        segment_whole(&coalescer);
        coalescer_flush(&coalescer);
        cr_assert_eq(writes, i + 1);
    }
}

Test(offload, puts_each_flag_on_the_right_segments)
{
    uint64_t prng = 0;

    for (unsigned flags = 0; flags <= UINT8_MAX; flags++) {
        draw_whole(&prng);
        whole.tcp_flags = (uint8_t)flags;
        segment_whole(NULL);
    }
}

static void expect_finished(void *context, const uint8_t *packet, size_t size)
{
    (void)context;
    whole.is_partial = false;
    taken += size == plan_build(&whole, expected) && memcmp(packet, expected, size) == 0;
}

/* One of the ports makes the checksum zero, which UDP has to send as 0xFFFF. */
Test(offload, finishes_every_value_of_a_checksum)
{
    for (uint32_t i = 0; i < 1 << 17; i++) {
        whole = tcp_plan(true, 3);
        whole.is_partial = true;
        whole.protocol = i % 2 ? IP_TCP : IP_UDP;
        whole.source.port = (uint16_t)(i / 2);
        offload_segment(bytes, plan_build(&whole, bytes),
                        &(struct offload){0, 0, true, 20, i % 2 ? 16 : 6}, expect_finished, NULL);
    }
    cr_expect_eq(taken, 1 << 17);
}

static void count_write(void *context, const struct offload *offload, const uint8_t *joined,
                        size_t size)
{
    (void)context, (void)offload, (void)joined, (void)size;
    writes++;
}

static bool are_joined(const struct packet_plan *first, const uint8_t *second, size_t size)
{
    writes = 0;
    coalescer.write = count_write;
    coalescer_add(&coalescer, expected, plan_build(first, expected));
    coalescer_add(&coalescer, second, size);
    coalescer_flush(&coalescer);
    return writes == 1;
}

/* Flips a bit, and makes the checksum that covers it right again. */
static void alter(const struct packet_plan *plan, size_t size, size_t bit)
{
    size_t tcp = plan_ip_header(plan);
    size_t addresses = plan->is_ipv4 ? 8 : 32;
    uint32_t pseudo = IP_TCP + (uint32_t)(size - tcp);

    bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
    memset(bytes + tcp + 16, 0, 2);
    uint16_t sum = plan_sum(bytes + tcp - addresses, size - tcp + addresses, pseudo);

    bytes[tcp + 16] = (uint8_t)~(sum >> 8);
    bytes[tcp + 17] = (uint8_t)~sum;
    if (!plan->is_ipv4)
        return;
    memset(bytes + 10, 0, 2);
    sum = plan_sum(bytes, tcp, 0);
    bytes[10] = (uint8_t)~(sum >> 8);
    bytes[11] = (uint8_t)~sum;
}

Test(offload, joins_no_segment_that_is_damaged_or_differs_in_any_bit_of_its_headers)
{
    for (int is_ipv4 = 0; is_ipv4 < 2; is_ipv4++) {
        struct packet_plan first = tcp_plan(is_ipv4, 10);

        first.tcp_options = 12;
        struct packet_plan second = first;
        size_t tcp = plan_ip_header(&first);

        second.sequence = 10;
        for (size_t bit = 0, size = plan_build(&second, bytes); bit < 8 * size; bit++) {
            size_t at = bit / 8;
            bool is_id_or_checksum =
                at / 2 == (tcp + 16) / 2 || (is_ipv4 && (at / 2 == 2 || at / 2 == 5));
            bool may_differ =
                is_id_or_checksum || bit == 8 * (tcp + 13) + 3 || at >= plan_headers(&first);

            bytes[at] ^= (uint8_t)(1 << bit % 8);
            cr_assert(!are_joined(&first, bytes, size), "damaged bit %zu", bit);
            plan_build(&second, bytes);
            alter(&second, size, bit);
            cr_assert_eq(are_joined(&first, bytes, size), may_differ, "bit %zu", bit);
            plan_build(&second, bytes);
        }
    }
}

Test(offload, joins_up_to_the_largest_packet_and_no_further)
{
    for (size_t size = IP_MAX_SIZE - 2; size <= IP_MAX_SIZE + 2; size++) {
        struct packet_plan first = tcp_plan(true, 60000);
        struct packet_plan second = tcp_plan(true, size - 60040);

        second.sequence = 60000;
        cr_expect_eq(are_joined(&first, bytes, plan_build(&second, bytes)), size <= IP_MAX_SIZE);
    }
}
