/* Each transport in turn over loopback, with a polling process on each of two processors. */
#include "bench/pair/pair.h"
#include "bench/sample/sample.h"

#include <sched.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define MEASURED_TIME (500 * MILLISECOND)
/* A poller that loses its processor stalls the other end too, which distorts even the ratios. A
 * measurement in which the ends had less than this share of their processors is tried again. */
#define GOOD_PROCESSOR_SHARE 0.95

enum transport {
    SRD,
    ENET,
    USRSCTP,
    RXD,
    TCP,
    UDP,
    TRANSPORTS
};

static const char *const names[TRANSPORTS] = {"srd", "enet", "usrsctp", "rxd", "tcp", "udp"};

enum {
    SMALL = 64,
    LARGE = 8192,
    MTU = 9000,
    FIRST_PORT = 7400,
    MAX_TRIES = 4,
};

static cpu_set_t allowed;
static double least_share = 1; /* of any measurement that was kept */

/* Pins this process to that side's processor. The next child inherits the affinity. */
static void move_to(enum side side)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    for (size_t cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed) && seen++ == side)
            CPU_SET(cpu, &one);
    }
    if (sched_setaffinity(0, sizeof one, &one) != 0)
        sample_fail("the loopback benchmark needs two processors");
}

/* In microseconds, like the next. */
static int64_t processor_time_of(GPid process)
{
    struct timespec time;
    clockid_t clock;

    if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &time) != 0)
        sample_fail("cannot read a peer's processor time");
    return time.tv_sec * G_USEC_PER_SEC + time.tv_nsec / 1000;
}

static int64_t processor_time_of_ended_children(void)
{
    struct rusage usage;

    getrusage(RUSAGE_CHILDREN, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * G_USEC_PER_SEC +
           usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
}

/* Gives the message rate of a stream, or the median round trip of a ping. Returns the share of two
 * processors that the ends had meanwhile. */
static double try_once(enum transport transport, bool is_stream, unsigned size, double *result)
{
    static uint16_t port = FIRST_PORT;
    struct pair pair = {names[transport], MEASURED_TIME, 0, size, MTU, .is_stream = is_stream};
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
    /* An address of this run's own, in 127.0.0.0/8. */
    const uint8_t ip[4] = {127, 73, (uint8_t)(getpid() >> 8), (uint8_t)(getpid() | 1)};

    pair.addresses[CLIENT] = address_from(ip, sizeof ip, port++);
    pair.addresses[SERVER] = address_from(ip, sizeof ip, port++);
    for (int side = SERVER; side >= CLIENT; side--) {
        move_to((enum side)side);
        pair_start(&pair, (enum side)side);
    }
    int64_t start = g_get_monotonic_time();
    int64_t used_before = processor_time_of_ended_children() +
                          processor_time_of(pair.processes[CLIENT]) +
                          processor_time_of(pair.processes[SERVER]);

    if (!pair_finish(&pair, values) || values->len == 0)
        sample_fail("%s left a request unanswered", names[transport]);
    *result = units_quantile(values, 0.5);
    return (double)(processor_time_of_ended_children() - used_before) /
           (double)(2 * (g_get_monotonic_time() - start));
}

/* Keeps the try that other work disturbed least, whatever its result. */
static double measure(enum transport transport, bool is_stream, unsigned size)
{
    double best_share = -1;
    double kept = 0;

    for (unsigned i = 0; i < MAX_TRIES && best_share < GOOD_PROCESSOR_SHARE; i++) {
        double result;
        double share = try_once(transport, is_stream, size, &result);

        if (share > best_share) {
            best_share = share;
            kept = result;
        }
    }
    least_share = MIN(least_share, best_share);
    return kept;
}

static void measure_all(const char *name, bool is_stream, unsigned size, double scale,
                        const char *unit, double results[TRANSPORTS])
{
    for (enum transport i = 0; i < TRANSPORTS; i++) {
        results[i] = scale * measure(i, is_stream, size);
        sample_print(results[i], unit, NO_TARGET, "loopback/%s/%s", name, names[i]);
    }
}

static double against_the_best(const double results[TRANSPORTS])
{
    double best = MAX(results[ENET], results[USRSCTP]);

    return results[SRD] / MAX(best, results[RXD]);
}

int main(int argc, char **argv)
{
    double results[TRANSPORTS];

    sample_seed(argc, argv);
    sched_getaffinity(0, sizeof allowed, &allowed);
    measure_all("rate", true, SMALL, 1e-6, "million a second", results);
    sample_print(results[SRD] / results[ENET], "times", AT_LEAST(1.5),
                 "loopback/rate-against-enet");
    sample_print(against_the_best(results), "times", AT_LEAST(3),
                 "loopback/rate-against-best-peer");
    sample_print(results[SRD] / results[TCP], "times", NO_TARGET, "loopback/rate-against-tcp");
    measure_all("goodput", true, LARGE, (double)LARGE * 8e-9, "Gb/s", results);
    sample_print(against_the_best(results), "times", AT_LEAST(2),
                 "loopback/goodput-against-best-peer");
    sample_print(results[SRD] / results[UDP], "times", AT_LEAST(0.5),
                 "loopback/goodput-against-udp");
    sample_print(results[SRD] / results[TCP], "times", NO_TARGET, "loopback/goodput-against-tcp");
    measure_all("round-trip", false, SMALL, 1, "us", results);
    sample_print(results[SRD] / results[UDP], "times", AT_MOST(1.25),
                 "loopback/round-trip-against-udp");
    sample_print(100 * least_share, "%", NO_TARGET, "loopback/least-processor-share");
    return 0;
}
