/* srd-device: parses the options, opens the control socket and runs the device. */
#include "control_socket.h"
#include "standalone.h"

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <srd/udp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FAILED = 2,
    /* An option that sets a member of struct srd_config has one of these, plus the member's offset,
     * as its getopt value. */
    TIME = 0x1000,
    COUNT = 0x2000,
};

#define MEMBER(name, kind, member) \
    {name, required_argument, NULL, (kind) + offsetof(struct srd_config, member)}

static const char usage[] =
    "Usage: srd-device --address ADDRESS[:PORT] --socket PATH [OPTION...]\n\n"
    "An emulated offload device, which its owner's processes attach to at PATH.\n\n"
    "  --public ADDRESS[:PORT]   by which peers reach it, if that is another\n"
    "  --client FD               serve this connection, and end with it\n"
    "  --mtu N (1500), --window N, --paths N, --max-contexts N\n"
    "  --extensions N            the bits of those to turn on; 1 is ECN echo\n"
    "  --deadline, --idle, --rto-min, --rto-max, --ack-delay, --rnr-min, --rnr-max TIME\n";

static const struct option known[] = {
    {"address", required_argument, NULL, 'a'},
    {"public", required_argument, NULL, 'p'},
    {"socket", required_argument, NULL, 's'},
    {"client", required_argument, NULL, 'c'},
    {"help", no_argument, NULL, 'h'},
    MEMBER("mtu", COUNT, mtu),
    MEMBER("window", COUNT, window),
    MEMBER("paths", COUNT, paths),
    MEMBER("max-contexts", COUNT, max_contexts),
    MEMBER("extensions", COUNT, extensions),
    MEMBER("deadline", TIME, deadline),
    MEMBER("idle", TIME, idle),
    MEMBER("rto-min", TIME, rto_min),
    MEMBER("rto-max", TIME, rto_max),
    MEMBER("ack-delay", TIME, ack_delay),
    MEMBER("rnr-min", TIME, rnr_min),
    MEMBER("rnr-max", TIME, rnr_max),
    {0},
};

static int print_error(const char *subject, const char *problem)
{
    (void)fprintf(stderr, "srd-device: %s: %s\n", subject, problem);
    return FAILED;
}

static bool parse_count(const char *text, uint32_t *count)
{
    char *end;
    unsigned long long value = strtoull(text, &end, 10);

    *count = (uint32_t)value;
    return end > text && !*end && value <= INT32_MAX;
}

static bool parse_time(const char *text, srd_time *time)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    char *unit;
    double value = strtod(text, &unit);

    for (size_t i = 0; i < sizeof units / sizeof *units && unit > text; i++) {
        if (strcmp(unit, units[i]) == 0 && value >= 0 && value < 1e18) {
            *time = (srd_time)value;
            return true;
        }
        value *= 1000;
    }
    return false;
}

/* Returns NULL, or a message that says what the option takes. */
static const char *take_option(int option, struct standalone_options *options, const char **path)
{
    char *config = (char *)&options->config;
    uint32_t client = 0;

    if (option >= COUNT)
        return parse_count(optarg, (void *)(config + option - COUNT)) ? NULL : "takes a number";
    if (option >= TIME)
        return parse_time(optarg, (void *)(config + option - TIME)) ? NULL
                                                                    : "takes a time such as 200us";
    if (option == 'a' || option == 'p')
        return srd_address_parse(optarg, option == 'a' ? &options->config.address
                                                       : &options->public_address)
                   ? "takes an address such as 192.0.2.1 or [2001:db8::1]:7373"
                   : NULL;
    if (option == 'c' && !parse_count(optarg, &client))
        return "takes a number";
    if (option == 'c')
        options->client = (int)client;
    else
        *path = optarg;
    return NULL;
}

static int serve(struct standalone_options *options, const char *path)
{
    const char *what_failed;
    struct rlimit files;
    sigset_t stop_signals;
    struct sigaction hangup;

    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    /* A blocked signal arrives even if nohup has had it ignored. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&stop_signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &stop_signals, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
    options->signals = signalfd(-1, &stop_signals, SFD_CLOEXEC);
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    if (path)
        options->listener = control_socket_listen(path);
    if (path && options->listener < 0)
        return print_error(path, strerror(errno));
    int error = standalone_run(options, &what_failed);

    if (error)
        print_error(what_failed, strerror(error));
    if (path && *path != '@')
        unlink(path);
    return error ? FAILED : 0;
}

int main(int argc, char **argv)
{
    struct standalone_options options = {.listener = -1, .client = -1};
    const char *path = NULL;
    struct stat client;
    int option;
    int index;

    srd_udp_config_init(&options.config);
    /* Like hardware, the device acknowledges at once and changes path with every packet. */
    options.config.ack_delay = 0;
    options.config.burst = 1;
    while ((option = getopt_long(argc, argv, "", known, &index)) != -1) {
        if (option == 'h' || option == '?')
            return fputs(usage, option == 'h' ? stdout : stderr) >= 0 && option == 'h' ? 0 : FAILED;
        const char *problem = take_option(option, &options, &path);

        if (problem)
            return print_error(known[index].name, problem);
    }
    if (optind < argc || options.config.address.port == 0 || (!path && options.client < 0))
        return print_error("usage", "give --address with a port above 0, and --socket; see --help");
    if (options.client >= 0 && (fstat(options.client, &client) != 0 || !S_ISSOCK(client.st_mode)))
        return print_error("client", "takes the descriptor of a connection");
    if (srd_config_problem(&options.config))
        return print_error("options", srd_config_problem(&options.config));
    return serve(&options, path);
}
