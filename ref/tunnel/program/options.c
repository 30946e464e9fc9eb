#include "options.h"

#include "core/tunnel.h"

#include <err.h>
#include <getopt.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_PEERS = 2048, /* Their status has to fit a socket's buffer. */
    MOST_FLOWS = 1 << 20,
    MOST_PORT = 65533, /* A routing rule's range of ports ends below 65535. */
};

static const char usage[] =
    "Usage: srd-tunnel --interface NAME [OPTION...]\n"
    "  or:  srd-tunnel --status [--interface NAME]\n"
    "\n"
    "Carries this host's TCP, and optionally its UDP, over SRD to the peers that run srd-tunnel\n"
    "too. Addresses and programs stay as they are. All other traffic, and all traffic after it "
    "has\n"
    "stopped, goes as plain IP. It needs CAP_NET_ADMIN and CAP_NET_RAW.\n"
    "\n"
    "It neither encrypts nor authenticates. A firewall has to let UDP in to its port, and sees "
    "the\n"
    "carried packets on the interface srdN instead of NAME.\n"
    "\n"
    "Options:\n"
    "  --interface NAME   the interface whose traffic it carries\n"
    "  --peers PREFIX     the hosts to use it with, in place of the interface's subnets; repeat "
    "the\n"
    "                     option or use commas, for up to 256 prefixes\n"
    "  --udp[=unordered]  carry UDP too, to peers that also do; in order, unless you say "
    "otherwise\n"
    "  --redirect         make the carried packets arrive on NAME instead of srdN, for sockets\n"
    "                     and firewall rules that name the interface\n"
    "  --port N           the UDP port at both ends (7380)\n"
    "  --max-peers N      the peers that it keeps for each local address (1024, at most 2048)\n"
    "  --max-flows N      likewise the flows, in each direction (65536, at most 1048576)\n"
    "  --status           print a running tunnel's counters, and how each peer's traffic goes\n"
    "  --help             print this text\n"
    "  --version          print the version\n"
    "\n"
    "The exit status is 0 after SIGTERM or SIGINT, 1 after an error or if --status finds no "
    "tunnel,\n"
    "and 2 for a mistake in the options.\n";

static size_t number(const char *name, const char *text, size_t least, size_t most)
{
    char *end;
    unsigned long value = strtoul(text, &end, 10);

    if (*text < '0' || *text > '9' || *end || value < least || value > most)
        errx(EXIT_USAGE, "--%s takes a number from %zu to %zu, not '%.40s'", name, least, most,
             text);
    return value;
}

static void add_peers(struct options *options, char *list)
{
    for (const char *text; (text = strsep(&list, ","));) {
        if (options->peer_count == MAX_PREFIXES)
            errx(EXIT_USAGE, "--peers takes at most %d prefixes", MAX_PREFIXES);
        if (!prefix_parse(text + strspn(text, " "), &options->peers[options->peer_count++]))
            errx(EXIT_USAGE, "--peers takes prefixes such as 10.0.0.0/8 or fd00::/64, not '%.60s'",
                 text);
    }
}

static uint8_t udp_mode(const char *order)
{
    if (!order || strcmp(order, "ordered") == 0)
        return MODE_TCP | MODE_UDP;
    if (strcmp(order, "unordered") != 0)
        errx(EXIT_USAGE, "--udp takes 'ordered' or 'unordered', not '%.40s'", order);
    return MODE_TCP | MODE_UDP | MODE_UDP_UNORDERED;
}

static void take_option(struct options *options, int letter)
{
    switch (letter) {
    case 'i':
        options->interface = optarg;
        break;
    case 'p':
        add_peers(options, optarg);
        break;
    case 'u':
        options->mode = udp_mode(optarg);
        break;
    case 'P':
        options->port = (uint16_t)number("port", optarg, 2, MOST_PORT);
        break;
    case 'm':
        options->max_peers = number("max-peers", optarg, 1, MOST_PEERS);
        break;
    case 'f':
        options->max_flows = number("max-flows", optarg, 1, MOST_FLOWS);
        break;
    case 'r':
        options->redirects = true;
        break;
    case 's':
        options->wants_status = true;
        break;
    case 'h':
    case 'v':
        exit(fputs(letter == 'h' ? usage : "srd-tunnel " SRDLAB_VERSION "\n", stdout) == EOF);
    default:
        errx(EXIT_USAGE, "see srd-tunnel --help");
    }
}

void options_parse(int count, char **words, struct options *options)
{
    static const struct option known[] = {
        {"interface", required_argument, NULL, 'i'},
        {"peers", required_argument, NULL, 'p'},
        {"udp", optional_argument, NULL, 'u'},
        {"port", required_argument, NULL, 'P'},
        {"max-peers", required_argument, NULL, 'm'},
        {"max-flows", required_argument, NULL, 'f'},
        {"status", no_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {"redirect", no_argument, NULL, 'r'},
        {0},
    };

    *options = (struct options){.mode = MODE_TCP,
                                .port = TUNNEL_DEFAULT_PORT,
                                .max_peers = TUNNEL_DEFAULT_PEERS,
                                .max_flows = TUNNEL_DEFAULT_FLOWS};
    for (int letter; (letter = getopt_long(count, words, "h", known, NULL)) != -1;)
        take_option(options, letter);
    if (optind < count)
        errx(EXIT_USAGE, "'%.40s' belongs to no option%s", words[optind],
             options->mode & MODE_UDP ? "; --udp takes its value after '='" : "");
    if (!options->interface && !options->wants_status)
        errx(EXIT_USAGE, "name the interface with --interface; see srd-tunnel --help");
    options->interface_index = options->interface ? if_nametoindex(options->interface) : 0;
    if (options->interface && options->interface_index == 0)
        errx(EXIT_USAGE, "there is no interface '%.40s'", options->interface);
}
