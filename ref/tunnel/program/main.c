/* srd-tunnel: the event loop. */
#include "status.h"
#include "support/number.h"

#include <err.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#define SAMPLING_PAUSE (5 * SRD_MS)

enum {
    NICENESS = -15,
};

enum source {
    SOURCE_SIGNALS,
    SOURCE_STATUS,
    SOURCE_SAMPLER,
    SOURCE_TUN,
    SOURCE_ENDPOINTS,
    SOURCES = SOURCE_ENDPOINTS + MAX_ENDPOINTS,
};

struct loop {
    struct host host;
    struct pollfd sources[SOURCES];
    srd_time due[MAX_ENDPOINTS];
    srd_time refresh_at;
    srd_time sample_at;
};

static int catch_signals(void)
{
    sigset_t ending;
    struct sigaction hangup;

    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    sigaddset(&ending, SIGINT);
    /* A blocked signal arrives even if nohup has had it ignored. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&ending, SIGHUP);
    int signals = signalfd(-1, &ending, SFD_CLOEXEC);

    if (signals < 0 || sigprocmask(SIG_BLOCK, &ending, NULL) != 0 ||
        signal(SIGPIPE, SIG_IGN) == SIG_ERR)
        err(EXIT_FAILURE, "cannot catch signals");
    return signals;
}

/* Every carried packet waits for this process, so it must not queue behind the programs that it
 * serves. It keeps a niceness that the user has chosen, and does without one that it may not take.
 */
static void raise_priority(void)
{
    if (getpriority(PRIO_PROCESS, 0) == 0)
        (void)setpriority(PRIO_PROCESS, 0, NICENESS);
}

static void wait_for_work(struct loop *loop)
{
    srd_time now = srd_udp_now();
    bool samples = now >= loop->sample_at;
    srd_time until = samples ? loop->refresh_at : srd_min(loop->refresh_at, loop->sample_at);

    loop->sources[SOURCE_SAMPLER].fd = samples ? loop->host.plain.sampler : -1;
    for (size_t i = 0; i < MAX_ENDPOINTS; i++) {
        const struct srd_udp *udp = loop->host.endpoints[i].udp;

        loop->sources[SOURCE_ENDPOINTS + i].fd = udp ? srd_udp_descriptor(udp) : -1;
        until = srd_min(until, udp ? loop->due[i] : SRD_NEVER);
    }
    srd_time wait = until - srd_min(until, now);
    const struct timespec timeout = {(time_t)(wait / SRD_SECOND), (long)(wait % SRD_SECOND)};

    if (ppoll(loop->sources, SOURCES, &timeout, NULL) < 0 && errno != EINTR)
        err(EXIT_FAILURE, "cannot wait");
}

static void do_work(struct loop *loop)
{
    const struct pollfd *sources = loop->sources;
    bool concerns_all = sources[SOURCE_TUN].revents || sources[SOURCE_SAMPLER].revents;
    srd_time now = srd_udp_now();

    if (sources[SOURCE_TUN].revents)
        host_read_tun(&loop->host);
    if (sources[SOURCE_SAMPLER].revents) {
        host_sample(&loop->host);
        loop->sample_at = now + SAMPLING_PAUSE;
    }
    for (size_t i = 0; i < MAX_ENDPOINTS; i++) {
        if (loop->host.endpoints[i].udp &&
            (concerns_all || sources[SOURCE_ENDPOINTS + i].revents || now >= loop->due[i]))
            loop->due[i] = host_run_endpoint(&loop->host.endpoints[i]);
    }
    if (sources[SOURCE_STATUS].revents)
        status_serve(sources[SOURCE_STATUS].fd, &loop->host);
    if (now >= loop->refresh_at) {
        host_refresh(&loop->host);
        loop->refresh_at = now + STEERING_REFRESH_MS * SRD_MS;
    }
}

int main(int count, char **words)
{
    static struct options options;
    static struct loop loop;

    options_parse(count, words, &options);
    if (options.wants_status)
        return status_print(&options);
    for (size_t i = 0; i < SOURCES; i++)
        loop.sources[i].events = POLLIN;
    loop.sources[SOURCE_SIGNALS].fd = catch_signals();
    loop.sources[SOURCE_STATUS].fd = status_listen(&options);
    raise_priority();
    host_open(&loop.host, &options);
    loop.sources[SOURCE_TUN].fd = loop.host.tun.descriptor;
    warnx("carrying %s's %s over SRD, on UDP port %u", options.interface,
          options.mode & MODE_UDP ? "TCP and UDP" : "TCP", options.port);
    for (wait_for_work(&loop); !loop.sources[SOURCE_SIGNALS].revents; wait_for_work(&loop))
        do_work(&loop);
    host_close(&loop.host);
    return EXIT_SUCCESS;
}
