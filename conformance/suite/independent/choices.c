#include "choices.h"

#include "protocol.h"

#include <glib.h>
#include <inttypes.h>
#include <srdlab/iut.h>
#include <string.h>

#define ALL_CAPABILITIES (2 * SRDLAB_CAN_PATTERN - 1)

struct choice {
    const char *name;
    size_t offset;
    uint64_t ordinary;
    uint64_t least;
    uint64_t greatest;
    uint64_t least_drawn; /* lower values are legal, but make long transfers impractical */
    bool is_drastic;      /* it hides the effect of other choices, so it is varied less often */
};

#define CHOICE(member, usual, low, high)                                              \
    .name = #member, .offset = offsetof(struct choices, member), .ordinary = (usual), \
    .least = (low), .greatest = (high)

static const struct choice table[] = {
    {CHOICE(capabilities, ALL_CAPABILITIES, 0, ALL_CAPABILITIES), .is_drastic = true},
    {CHOICE(gives_next, 1, 0, 1), .is_drastic = true},
    {CHOICE(max_objects, 1 << 20, 4, 1 << 20), .is_drastic = true},
    {CHOICE(send_queue, 1 << 16, 1, 1 << 20), .is_drastic = true},
    {CHOICE(receive_queue, 1 << 16, 1, 1 << 20), .is_drastic = true},
    {CHOICE(cq_slack, 0, 0, 4096)},
    {CHOICE(cq_refuses, 1, 0, 1)},
    {CHOICE(takes_qp_number, 1, 0, 1)},
    {CHOICE(first_qp_number, 1, 0, UINT16_MAX)},
    {CHOICE(reuses_qp_number, 0, 0, 1)},
    {CHOICE(first_rkey, 0x1000, 0, UINT32_MAX)},
    {CHOICE(rkey_step, 0x101, 1, 4096)},
    {CHOICE(region_address, 0x10000000, 0, INT64_MAX - UINT32_MAX)},
    {CHOICE(adopts_timers, 1, 0, 1), .is_drastic = true},
    {CHOICE(adopts_ack_delay, 1, 0, 1)},
    {CHOICE(deadline, 2 * SECOND, DEADLINE_LEAST, DEADLINE_GREATEST)},
    {CHOICE(idle, 10 * SECOND, 2 * DEADLINE_LEAST, IDLE_GREATEST)},
    {CHOICE(rto_max, 100 * MILLISECOND, RTO_MAX_LEAST, DEADLINE_GREATEST / RTO_MAX_PER_DEADLINE)},
    {CHOICE(ack_delay, 0, 0, ACK_DELAY_GREATEST)},
    {CHOICE(rnr_min, 100 * MICROSECOND, RNR_LEAST, RNR_GREATEST)},
    {CHOICE(rnr_max, 10 * MILLISECOND, RNR_LEAST, RNR_GREATEST)},
    {CHOICE(latency, 0, 0, SECOND), .is_drastic = true},
    {CHOICE(latency_percent, 100, 0, 100)},
    {CHOICE(window, 4096, 1, WINDOW_GREATEST)},
    {CHOICE(max_packet, UINT16_MAX, MAX_PACKET_LEAST, UINT16_MAX)},
    {CHOICE(loses_oversize, 0, 0, 1)},
    {CHOICE(random_psn, 1, 0, 1)},
    {CHOICE(first_psn, 0, 0, FIRST_PSN_LIMIT - 1)},
    {CHOICE(contexts, 1 << 16, 64, 1 << 20), .is_drastic = true},
    {CHOICE(evicts_newest, 0, 0, 1)},
    {CHOICE(expiry_percent, 150, 100, 200)},
    {CHOICE(hold_percent, 100, 0, 100)},
    {CHOICE(holds_all_replies, 0, 0, 1)},
    {CHOICE(ack_every, 8, 1, 256)},
    {CHOICE(ack_ranges, RANGES_GREATEST, 0, RANGES_GREATEST)},
    {CHOICE(ack_repeats, 32, 0, 1024)},
    {CHOICE(range_has_trigger, 1, 0, 1)},
    {CHOICE(merges_ranges, 1, 0, 1)},
    {CHOICE(trigger_is_oldest, 0, 0, 1)},
    {CHOICE(replies_by_path, 1, 0, 1)},
    {CHOICE(names_newest_ah, 0, 0, 1)},
    {CHOICE(counts_useless, 1, 0, 1)},
    {CHOICE(max_unresolved, WINDOW_GREATEST, 1, WINDOW_GREATEST), .is_drastic = true},
    {CHOICE(initial_window, 16, 1, FIRST_FLIGHT_PACKETS)},
    {CHOICE(decrease_percent, 70, 50, 80)},
    {CHOICE(paces, 0, 0, 1)},
    {CHOICE(heeds_marks, 1, 0, 1)},
    {CHOICE(rto_initial, 10 * MILLISECOND, 100 * MICROSECOND, 4 * SECOND)},
    {CHOICE(rto_min, 100 * MICROSECOND, MICROSECOND, 4 * SECOND), .is_drastic = true},
    {CHOICE(rto_variations, 4, 2, 8)},
    {CHOICE(silence_percent, 200, 100, 200)},
    {CHOICE(silent_probes, 8, 1, 16)},
    {CHOICE(give_up_percent, 100, 100, 125)},
    {CHOICE(linger_percent, 100, 0, 100), .is_drastic = true},
    {CHOICE(context_psns, INT64_MAX, 1, INT64_MAX), .is_drastic = true, .least_drawn = 4096},
    {CHOICE(abandons_opening, 1, 0, 1)},
    {CHOICE(spares_rnr_waiters, 1, 0, 1)},
    {CHOICE(prefers_unreachable, 0, 0, 1)},
    {CHOICE(quantum, 1, 1, 256)},
    {CHOICE(newest_first, 0, 0, 1), .is_drastic = true},
    {CHOICE(ranges_first, 0, 0, 1)},
    {CHOICE(flushes_newest_first, 0, 0, 1)},
    {CHOICE(checks_length_early, 1, 0, 1)},
    {CHOICE(checks_lkey_first, 0, 0, 1)},
    {CHOICE(keeps_last_rejection, 0, 0, 1)},
    {CHOICE(read_fails_early, 1, 0, 1)},
    {CHOICE(fragment, BODY_GREATEST, 1, BODY_GREATEST), .least_drawn = 512},
    {CHOICE(immediate_alone, 0, 0, 1)},
    {CHOICE(rnr_batch, 4, 1, 16)},
    {CHOICE(rnr_backs_off_at_once, 0, 0, 1)},
    {CHOICE(rnr_wakes_early, 1, 0, 1)},
    {CHOICE(ports, 64, 16, PORTS_GREATEST)},
    {CHOICE(first_port, 49152, 1024, UINT16_MAX + 1 - PORTS_GREATEST)},
    {CHOICE(burst, 1, 1, 64)},
    {CHOICE(failing_losses, 3, 1, 8)},
    {CHOICE(probe_interval, 256, 129, 512)},
};

static uint64_t *member_of(struct choices *choices, const struct choice *choice)
{
    return G_STRUCT_MEMBER_P(choices, choice->offset);
}

static uint64_t draw_word(GRand *random)
{
    uint64_t high = g_rand_int(random);

    return high << 32 | g_rand_int(random);
}

/* Every order of magnitude is about as likely as any other. */
static uint64_t draw_between(GRand *random, uint64_t least, uint64_t greatest)
{
    uint64_t span = greatest - least;
    int shift = g_rand_int_range(random, 0, (int)g_bit_storage(span));

    return least + draw_word(random) % ((span >> shift) + 1);
}

static uint64_t draw_value(GRand *random, const struct choice *choice)
{
    enum {
        LEAST,
        GREATEST,
        BETWEEN,
        ORDINARY,
        KINDS
    };
    uint64_t least = MAX(choice->least, choice->least_drawn);

    if (choice->is_drastic && g_rand_boolean(random))
        return choice->ordinary;
    switch (g_rand_int_range(random, 0, KINDS)) {
    case LEAST:
        return least;
    case GREATEST:
        return choice->greatest;
    case BETWEEN:
        return draw_between(random, least, choice->greatest);
    default:
        return choice->ordinary;
    }
}

static void draw_all(struct choices *choices, uint64_t seed)
{
    guint32 words[] = {(guint32)seed, (guint32)(seed >> 32)};
    GRand *random = g_rand_new_with_seed_array(words, G_N_ELEMENTS(words));

    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        *member_of(choices, &table[i]) = draw_value(random, &table[i]);
    g_rand_free(random);
}

static bool parse_number(const char *text, uint64_t least, uint64_t greatest, uint64_t *value)
{
    bool is_hex = g_str_has_prefix(text, "0x");

    return g_ascii_string_to_unsigned(is_hex ? text + 2 : text, is_hex ? 16 : 10, least, greatest,
                                      value, NULL);
}

static char * override(struct choices *choices, const char *item)
{
    g_auto(GStrv) parts = g_strsplit(item, "=", 2);

    if (g_strv_length(parts) != 2)
        return g_strdup_printf("SRDLAB_CHOICES: '%s' is neither a leading seed nor name=value",
                               item);
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        const struct choice *choice = &table[i];

        if (strcmp(choice->name, parts[0]) != 0)
            continue;
        if (parse_number(parts[1], choice->least, choice->greatest, member_of(choices, choice)))
            return NULL;
        return g_strdup_printf("SRDLAB_CHOICES: %s must be from %" PRIu64 " to %" PRIu64
                               ", not '%s'",
                               choice->name, choice->least, choice->greatest, parts[1]);
    }
    return g_strdup_printf("SRDLAB_CHOICES: there is no choice named '%s'", parts[0]);
}

/* Leaves out the capabilities that could not be used without an absent one. */
static uint64_t usable_capabilities(uint64_t offered)
{
    if (!(offered & SRDLAB_CAN_QPS))
        offered &= ~(uint64_t)(SRDLAB_CAN_UNSOLICITED | SRDLAB_CAN_UD | SRDLAB_CAN_DOMAINS |
                               SRDLAB_CAN_STATES | SRDLAB_CAN_CQ);
    if (!(offered & SRDLAB_CAN_WRITE) || !(offered & SRDLAB_CAN_IMMEDIATE))
        offered &= ~(uint64_t)SRDLAB_CAN_UNSOLICITED;
    if (!(offered & SRDLAB_CAN_RECEIVES))
        offered &= ~(uint64_t)SRDLAB_CAN_CQ;
    if (!(offered & (SRDLAB_CAN_WRITE | SRDLAB_CAN_READ)))
        offered &= ~(uint64_t)SRDLAB_CAN_PATTERN;
    return offered;
}

char *choices_describe(const struct choices *choices)
{
    GString *line = g_string_new("SRDLAB_CHOICES=");

    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        g_string_append_printf(line, "%s%s=%" PRIu64, i > 0 ? "," : "", table[i].name,
                               G_STRUCT_MEMBER(uint64_t, choices, table[i].offset));
    return g_string_free(line, FALSE);
}

char *choices_load(struct choices *choices)
{
    const char *text = g_getenv("SRDLAB_CHOICES");
    g_auto(GStrv) items = g_strsplit(text ? text : "", ",", -1);
    char **item = items;
    uint64_t seed = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        *member_of(choices, &table[i]) = table[i].ordinary;
    if (*item && parse_number(*item, 0, UINT64_MAX, &seed)) {
        draw_all(choices, seed);
        item++;
    }
    for (; *item; item++) {
        char *error = override(choices, *item);

        if (error)
            return error;
    }
    choices->capabilities = usable_capabilities(choices->capabilities);
    return NULL;
}
