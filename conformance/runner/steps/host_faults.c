#include "host_faults.h"

#define WRAP (UINT64_C(1) << 32)
#define MAX_LEAPT (SECOND * 60 * 60 * 24 * 3650)
/* The supervisor launches a program this long before the test starts, by the program's clock. */
#define LAUNCH_BEFORE_START (10 * SECOND)

enum {
    PERCENT = 100,
    DEFAULT_PERCENT = 20,
};

/* A 32-bit clock that is compared modulo 2^32 is right only if it is read every 2^31 of its units.
 * So a leap goes in strides. Each is at most a quarter of the period of clocks in one unit, and a
 * multiple of the period of those in finer units, which therefore do not notice it. */
static const struct {
    uint64_t multiple_of;
    uint64_t longest;
} strides[] = {
    {WRAP * MILLISECOND, WRAP *MILLISECOND},
    {WRAP * MICROSECOND, WRAP / 4 * MILLISECOND},
    {WRAP, WRAP / 4 * MICROSECOND},
    {1, WRAP / 4},
};

static bool is_supervised(struct script *script)
{
    const struct testbed *testbed = script->testbed;

    if (!script->scenario->has_network ||
        iut_identity(testbed->hosts[HOST_IUT].iut)->host != IUT_SUPERVISED)
        script_error(script, ERROR_UNSUPPORTED,
                     "it needs hosts whose clocks and sockets srdlab supervises");
    return !testbed_stopped(testbed);
}

/* The distance must not be 0. */
static uint64_t stride_for(uint64_t distance)
{
    size_t i = 0;

    while (distance < strides[i].multiple_of)
        i++;
    return MIN(distance - distance % strides[i].multiple_of, strides[i].longest);
}

/* Lets the hosts act on their new time, and answer each other. */
static void take_stride(struct script *script, uint64_t stride)
{
    struct testbed *testbed = script->testbed;

    script->leapt += stride;
    for (unsigned i = 0; i < script->scenario->hosts && !testbed_stopped(testbed); i++) {
        iut_leap_clock(testbed->hosts[i].iut, stride);
        testbed_poll(testbed, &testbed->hosts[i]);
    }
    testbed_wait(testbed, 2 * testbed->hosts[HOST_IUT].timers.latency + MILLISECOND);
}

/* What the clocks that the step is about read now. */
static uint64_t reading(const struct script *script)
{
    static const uint64_t at_start[] = {
        [SINCE_BOOT] = IUT_CLOCK_ORIGIN,
        [SINCE_LAUNCH] = LAUNCH_BEFORE_START,
        [SINCE_START] = 0,
    };

    return at_start[script_choice(script, K_SINCE)] + script->testbed->clock.now + script->leapt;
}

/* The first reading from `earliest` on at which a count of 32 bits overflows. */
static uint64_t next_wrap(uint64_t earliest, uint64_t unit, bool is_signed)
{
    uint64_t period = WRAP * unit;
    uint64_t wrap = earliest - earliest % period + (is_signed ? period / 2 : 0);

    return wrap > earliest ? wrap : wrap + period;
}

/* A program may work through every tick that it has missed, and no real clock leaps by weeks. */
static void excuse_hang(struct script *script)
{
    GError **error = &script->testbed->status.error;

    if (!*error || (*error)->code != ERROR_IUT_HUNG)
        return;
    (*error)->code = ERROR_UNSUPPORTED;
    g_prefix_error(error, "the IUT does not catch up with a leap of its clock: ");
}

void host_leap_clocks(struct script *script)
{
    struct testbed *testbed = script->testbed;
    uint64_t unit = script_number(script, K_UNIT, 0);
    uint64_t lead = script_number(script, K_AFTER, 0);
    bool is_signed = script_number(script, K_SIGNED, false);

    if (unit == 0)
        script_error(script, ERROR_INPUT, "the unit is at least 1ns");
    if (!is_supervised(script) || unit == 0)
        return;
    uint64_t wrap = next_wrap(reading(script) + lead, unit, is_signed);

    if (script->leapt + (wrap - reading(script)) > MAX_LEAPT)
        script_error(script, ERROR_INPUT, "the clocks leap by at most 3,650 days in one test");
    while (reading(script) + lead < wrap && !testbed_stopped(testbed))
        take_stride(script, stride_for(wrap - lead - reading(script)));
    excuse_hang(script);
    struct record *record = record_new(testbed, &testbed->hosts[HOST_IUT], 0);
    uint64_t time = testbed->clock.now + time_since(reading(script), wrap);

    record_set(record, K_TIME, time);
    script_bind(script, record);
    if (!testbed_stopped(testbed))
        status_set_circumstance(&testbed->status,
                                g_strdup_printf("%s 32-bit count of %s since %s wraps at %s.",
                                                is_signed ? "A signed" : "An unsigned",
                                                units_show_time(unit).text,
                                                clock_origin_names[script_choice(script, K_SINCE)],
                                                units_show_time(time).text));
}

static struct iut_socket_fault fault_of(struct script *script)
{
    if (script->step->verb == DO_FAULT_OFF)
        return (struct iut_socket_fault){0};
    return (struct iut_socket_fault){
        .error = socket_error_numbers[script_choice(script, K_ERROR)],
        .is_on_receiving = script->step->verb == DO_FAULT_RECEIVE,
        .share = (double)script_number(script, K_PERCENT, DEFAULT_PERCENT) / PERCENT,
    };
}

void host_fail_sockets(struct script *script)
{
    struct testbed *testbed = script->testbed;
    struct iut_socket_fault fault = fault_of(script);

    if (!is_supervised(script))
        return;
    for (unsigned i = 0; i < script->scenario->hosts; i++) {
        if (!script_has(script, K_ON) || script_acting_host(script)->index == i)
            iut_fail_sockets(testbed->hosts[i].iut, fault);
    }
    if (fault.error == 0)
        return;
    g_autofree char *name = g_ascii_strup(socket_error_names[script_choice(script, K_ERROR)], -1);

    status_set_circumstance(
        &testbed->status,
        g_strdup_printf("The latest fault, at %s, made %.0f%% of the calls that %s fail with %s.",
                        units_show_time(testbed->clock.now).text, fault.share * PERCENT,
                        fault.is_on_receiving ? "receive" : "send", name));
}
