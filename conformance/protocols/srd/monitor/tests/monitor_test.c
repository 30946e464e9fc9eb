/* How the monitor treats uncertain times and limited visibility. Runs against the faulty
 * implementations show that it catches each mistake. */
#include "protocols/srd/codec/wire.h"
#include "srd_monitor.h"

#include <criterion/criterion.h>

static struct check_log *check_log;
static struct monitor *monitor;
static GString *broken;
static enum visibility visibility = VISIBLE_ALL;
static uint64_t uncertainty;

static const struct srdlab_address peer = {{2}, 2};

static void note(void *context, const struct violation *violation)
{
    (void)context;
    g_string_append(broken, violation->requirement->id);
}

static void feed(uint64_t time, struct event event)
{
    event.visibility = visibility;
    event.earliest = time - MIN(time, uncertainty);
    event.latest = time;
    monitor_feed(monitor, &event);
}

static void start(uint64_t latency)
{
    struct srdlab_request configure = {SRDLAB_CONFIGURE, .address = {{1}, 1}, .mtu = 1500};
    struct srdlab_reply reply = {.timers = {2 * SECOND, 10 * SECOND, 100 * MILLISECOND, 0,
                                            MILLISECOND, MILLISECOND, latency}};

    broken = g_string_new(NULL);
    check_log = check_log_new(note, NULL);
    monitor = srd_monitor_new(check_log);
    feed(0, (struct event){.request = &configure, .reply = &reply});
}

static void stop(void)
{
    monitor_free(monitor);
    check_log_free(check_log);
    g_string_free(broken, true);
}

TestSuite(monitor, .fini = stop);

static void pass(uint64_t time, bool is_sent, struct wire_packet packet)
{
    packet.f[F_SERVICE_PORT] = is_sent ? 1 : peer.port;
    wire_frame(&packet, 0);
    g_autoptr(GByteArray) bytes = wire_encode(&packet, (struct srdlab_bytes){0});
    struct srdlab_request arrival = {SRDLAB_PACKET, .address = peer,
                                     .data = {bytes->data, bytes->len}};
    struct srdlab_event sent = {SRDLAB_SENT, peer, 9, .data = arrival.data};

    feed(time, is_sent ? (struct event){.output = &sent} : (struct event){.request = &arrival});
}

static const struct wire_packet stray_data = {WIRE_SEND, .f = {[F_TOKEN] = 5}};
static const struct wire_packet reset = {WIRE_RESET, .f = {[F_TOKEN] = 5}};

Test(monitor, allows_the_whole_latency_and_no_more)
{
    start(50);
    pass(100, false, stray_data);
    pass(150, true, reset);
    pass(200, false, stray_data);
    feed(250, (struct event){0});
    cr_expect_str_eq(broken->str, "");
    feed(251, (struct event){0});
    cr_expect_str_eq(broken->str, "SRD-CTX-14");
    cr_expect_eq(check_log_count(check_log, requirements_find("SRD-CTX-14")).checked, 2);
}

Test(monitor, uncertain_times_favour_the_host)
{
    uncertainty = 30;
    start(0);
    pass(100, false, stray_data);
    pass(160, true, reset);
    feed(1000, (struct event){0});
    cr_expect_str_eq(broken->str, "");
}

Test(monitor, what_it_could_not_see_is_not_checkable)
{
    visibility = VISIBLE_NOTHING;
    start(0);
    pass(100, true, reset);
    pass(200, true, stray_data);
    cr_expect_str_eq(broken->str, "");
    cr_expect_eq(check_log_count(check_log, requirements_find("SRD-CTX-15")).not_checkable, 1);
    pass(300, true, (struct wire_packet){WIRE_RESET, .f = {[F_TOKEN] = 5, [F_FLAGS] = 4}});
    cr_expect_str_eq(broken->str, "SRD-PKT-2");
}

Test(monitor, without_the_calls_a_floor_may_pass_a_cancelled_psn_but_psns_still_count_up)
{
    visibility = VISIBLE_PACKETS;
    start(0);
    pass(1, true, (struct wire_packet){WIRE_OPEN, .f = {[F_NONCE] = 7}});
    pass(2, false,
         (struct wire_packet){WIRE_GRANT, .f = {[F_NONCE] = 7,
                                                [F_TOKEN] = 5,
                                                [F_WINDOW] = 9,
                                                [F_IDLE_MS] = 1000,
                                                [F_MAX_PACKET] = 1400}});
    pass(3, true, stray_data);
    pass(4, true, (struct wire_packet){WIRE_SEND, .f = {[F_TOKEN] = 5, [F_PSN] = 1}});
    cr_expect_str_eq(broken->str, "");
    cr_expect_eq(check_log_count(check_log, requirements_find("SRD-SEQ-3")).not_checkable, 1);
    pass(5, true, (struct wire_packet){WIRE_SEND, .f = {[F_TOKEN] = 5, [F_PSN] = 3}});
    cr_expect_str_eq(broken->str, "SRD-SEQ-1");
}

static bool fails_too_early(uint64_t early)
{
    struct srdlab_request connect = {SRDLAB_CONNECT, .address = peer, .peer = 1};
    struct srdlab_request send = {SRDLAB_SEND, .id = 2, .peer = 1, .immediate = SRDLAB_NONE};
    struct srdlab_event failure = {SRDLAB_COMPLETED, .id = 2, .status = STATUS_UNREACHABLE};
    struct srdlab_reply reply = {0};

    start(0);
    feed(100, (struct event){.request = &connect, .reply = &reply});
    feed(100, (struct event){.request = &send, .reply = &reply});
    pass(100, true, (struct wire_packet){WIRE_OPEN, .f = {[F_NONCE] = 7}});
    uncertainty = 30;
    feed(100 + 2 * SECOND - early, (struct event){.output = &failure});
    return strstr(broken->str, "SRD-WR-5") != NULL;
}

Test(monitor, an_opening_may_have_expired_within_the_uncertainty)
{
    cr_expect_not(fails_too_early(30));
}

Test(monitor, an_opening_cannot_have_expired_before_the_uncertainty)
{
    cr_expect(fails_too_early(31));
}

/* The peer answers one OPEN twice, and allows 1300 bytes and then 1400. */
static bool is_read_too_long(uint64_t failing_allocations, uint64_t extent)
{
    struct srdlab_request starve = {SRDLAB_STARVE, .count = failing_allocations};
    struct wire_packet grant = {WIRE_GRANT, .f = {[F_NONCE] = 7,
                                                  [F_TOKEN] = 5,
                                                  [F_WINDOW] = 9,
                                                  [F_IDLE_MS] = 1000,
                                                  [F_MAX_PACKET] = 1300}};

    start(0);
    pass(1, true, (struct wire_packet){WIRE_OPEN, .f = {[F_NONCE] = 7}});
    feed(2, (struct event){.request = &starve, .reply = &(struct srdlab_reply){0}});
    pass(3, false, grant);
    grant.f[F_MAX_PACKET] = 1400;
    pass(4, false, grant);
    pass(5, true, (struct wire_packet){WIRE_READ, .f = {[F_TOKEN] = 5, [F_EXTENT] = extent}});
    return strstr(broken->str, "SRD-PKT-4") != NULL;
}

Test(monitor, the_first_grant_limits_a_packet)
{
    cr_expect(is_read_too_long(0, wire_room(WIRE_RESPONSE, 1300) + 1));
}

Test(monitor, a_host_without_memory_may_have_lost_the_first_grant)
{
    cr_expect_not(is_read_too_long(1, wire_room(WIRE_RESPONSE, 1400)));
}

Test(monitor, a_host_without_memory_still_keeps_to_some_grant)
{
    cr_expect(is_read_too_long(1, wire_room(WIRE_RESPONSE, 1400) + 1));
}
