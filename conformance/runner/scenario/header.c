/* The lines that set a test up. */
#include "parser.h"

#include "common/address.h"
#include "common/timers.h"
#include "iut/protocol.h"
#include "protocols/profiles/profiles.h"

#include <string.h>

struct address_use {
    struct key key;
    unsigned hosts;
    unsigned line;
};

static bool take_one_count(struct parser *parser, char **words, uint64_t least, uint64_t most,
                           uint64_t *count)
{
    if (words[0] && !words[1] && units_count(words[0], most, count, NULL) && *count >= least)
        return true;
    return fail(parser->error,
                "this takes one number from %" G_GUINT64_FORMAT " to %" G_GUINT64_FORMAT, least,
                most);
}

static bool parse_format(struct parser *parser, char **words)
{
    return (text_is(words[0], "1") && !words[1]) ||
           fail(parser->error, "this srdlab reads only scenarios of format 1");
}

/* It chooses the words of all that follows. */
static bool parse_profile(struct parser *parser, char **words)
{
    struct scenario *scenario = parser->scenario;
    int profile = words[0] && !words[1] ? text_index(words[0], profile_names) : -1;

    if (profile < 0 || !protocol_of((enum profile)profile)->words)
        return fail(parser->error, "'profile' takes wire or roce");
    if (names_count(scenario->names) > 0)
        return fail(parser->error, "'profile' must come before the hosts");
    scenario->protocol = protocol_of((enum profile)profile);
    names_free(scenario->names);
    scenario->names = names_new(scenario->protocol->words);
    return true;
}

static bool parse_title(struct parser *parser, char **words)
{
    g_autofree char *title = g_strjoinv(" ", words);

    g_free(parser->scenario->title);
    parser->scenario->title = text_printable(title, strlen(title));
    return true;
}

static bool parse_rule(struct parser *parser, char **words)
{
    if (!words[0] || words[1])
        return fail(parser->error, "'rule' takes one requirement id, such as SRD-ACK-2");
    parser->rule = requirements_find(words[0]);
    if (!parser->rule)
        return fail(parser->error, "the spec has no requirement '%s'; see 'srdlab list'", words[0]);
    if (!g_ptr_array_find(parser->scenario->rules, parser->rule, NULL))
        g_ptr_array_add(parser->scenario->rules, (void *)parser->rule);
    return true;
}

static bool parse_lenient(struct parser *parser, char **words)
{
    if ((!text_is(words[0], "on") && !text_is(words[0], "off")) || words[1])
        return fail(parser->error, "'lenient' takes on or off");
    parser->is_lenient = text_is(words[0], "on");
    return true;
}

static bool parse_needs(struct parser *parser, char **words)
{
    g_autofree char *known = g_strjoinv(" ", (char **)protocol_capability_names);

    do {
        int bit = text_index(*words, protocol_capability_names);

        if (bit < 0)
            return fail(parser->error, "'needs' takes one or more of: %s", known);
        parser->scenario->capabilities |= UINT64_C(1) << bit;
    } while (*++words);
    return true;
}

static bool parse_hosts(struct parser *parser, char **words)
{
    struct scenario *scenario = parser->scenario;
    guint count = g_strv_length(words);

    if (scenario->has_network)
        return fail(parser->error, "'hosts' is given twice");
    if (scenario->hosts > 0)
        return fail(parser->error, "give 'hosts' or 'host', not both");
    if (count < 2 || count > MAX_HOSTS)
        return fail(parser->error, "'hosts' takes from 2 to %d names", MAX_HOSTS);
    scenario->has_network = true;
    for (; *words; words++, scenario->hosts++) {
        if (names_bind(scenario->names, *words, IS_HOST, 0, parser->error) == NO_NAME)
            return false;
    }
    return true;
}

void header_settle_hosts(struct parser *parser)
{
    static const char *const names[SCRIPTED_HOSTS] = {"iut", "peer", "other", "sibling"};
    struct scenario *scenario = parser->scenario;
    /* The sibling differs from the peer only by its port. */
    unsigned count = scenario->protocol->port ? HOST_SIBLING : SCRIPTED_HOSTS;

    while (!scenario->has_network && scenario->hosts < count)
        names_bind(scenario->names, names[scenario->hosts++], IS_HOST, 0, NULL);
}

struct srdlab_address scenario_address(const struct scenario *scenario, unsigned host, bool is_ipv6)
{
    const GArray *given = scenario->addresses;

    if (host < given->len && AT(given, struct srdlab_address, host)->port)
        return *AT(given, struct srdlab_address, host);
    bool is_sibling = !scenario->has_network && host == HOST_SIBLING;
    struct srdlab_address address = address_of_host(is_sibling ? HOST_PEER : host, is_ipv6);

    address.port =
        scenario->protocol->port ? scenario->protocol->port : address_of_host(host, is_ipv6).port;
    return address;
}

/* Only now, since a later line may move a host or choose the IP version. */
bool header_check_addresses(const struct parser *parser, GError **error)
{
    const struct scenario *scenario = parser->scenario;
    g_autoptr(GHashTable) taken = key_table_new(g_free);

    for (guint host = 0; host < scenario->addresses->len; host++) {
        struct srdlab_address address = scenario_address(scenario, host, scenario->ipv6);
        struct address_use *use = key_table_get(taken, &address, 0, sizeof *use);

        use->line = MAX(use->line, *AT(scenario->address_lines, unsigned, host));
        if (address_is_ipv4(&address) == scenario->ipv6)
            return fail(error, "%s:%u: this address needs 'ip %d'", scenario->file, use->line,
                        scenario->ipv6 ? 4 : 6);
        if (++use->hosts > 1)
            return fail(error, "%s:%u: another host has the address %s", scenario->file, use->line,
                        address_show(&address).text);
    }
    return true;
}

static bool parse_host(struct parser *parser, char **words)
{
    struct scenario *scenario = parser->scenario;
    struct srdlab_address address;

    if (scenario->has_network)
        return fail(parser->error, "give 'hosts' or 'host', not both");
    if (g_strv_length(words) != 2 || !address_parse(words[1], &address) || address.port == 0)
        return fail(parser->error, "'host' takes a name, and an address such as 192.0.2.9:7373");
    if (scenario->protocol->port)
        return fail(parser->error, "the profile 'roce' has no 'host'");
    header_settle_hosts(parser);
    if (names_find(scenario->names, words[0]) == NO_NAME) {
        if (scenario->hosts == MAX_SCRIPTED_HOSTS)
            return fail(parser->error, "a scenario plays at most %d hosts", MAX_SCRIPTED_HOSTS);
        if (names_bind(scenario->names, words[0], IS_HOST, 0, parser->error) == NO_NAME)
            return false;
        scenario->hosts++;
    }
    g_array_set_size(scenario->addresses, scenario->hosts);
    g_array_set_size(scenario->address_lines, scenario->hosts);
    *AT(scenario->address_lines, unsigned, names_find(scenario->names, words[0])) = parser->line;
    *AT(scenario->addresses, struct srdlab_address, names_find(scenario->names, words[0])) =
        address;
    return true;
}

static bool parse_seed(struct parser *parser, char **words)
{
    return take_one_count(parser, words, 0, NEVER - 1, &parser->scenario->seed);
}

static bool parse_paths(struct parser *parser, char **words)
{
    uint64_t paths = 0;

    if (parser->scenario->topology)
        return fail(parser->error, "give 'routes' or 'topology', not both");
    bool parsed = take_one_count(parser, words, 1, FABRIC_MAX_PATHS, &paths);

    parser->scenario->paths = (unsigned)paths;
    parser->has_paths = true;
    return parsed;
}

static bool parse_mtu(struct parser *parser, char **words)
{
    return take_one_count(parser, words, SMALLEST_MTU, UINT16_MAX, &parser->scenario->mtu);
}

static bool parse_ip(struct parser *parser, char **words)
{
    parser->scenario->ipv6 = text_is(words[0], "6");
    return ((parser->scenario->ipv6 || text_is(words[0], "4")) && !words[1]) ||
           fail(parser->error, "'ip' takes 4 or 6");
}

static bool parse_timers(struct parser *parser, char **words)
{
    struct srdlab_timers *timers = &parser->scenario->timers;

    return timers_parse(words, timers, parser->error) &&
           (timers->latency == 0 || fail(parser->error, "a test cannot ask for a latency"));
}

static bool parse_extensions(struct parser *parser, char **words)
{
    struct scenario *scenario = parser->scenario;
    g_autofree char *list = g_strjoinv(",", words);

    if (scenario->protocol->profile != PROFILE_WIRE)
        return fail(parser->error, "only SRD has extensions");
    if (!extensions_parse(list, &scenario->extensions, parser->error))
        return false;
    if (scenario->extensions & EXTENSION_ECN)
        scenario->capabilities |= SRDLAB_CAN_ECN;
    if (scenario->extensions & EXTENSION_STATELESS)
        scenario->capabilities |= SRDLAB_CAN_STATELESS;
    return true;
}

static const struct header {
    const char *keyword;
    bool (*parse)(struct parser *parser, char **words);
    bool anywhere;
} headers[] = {
    {"format", parse_format, false},     {"profile", parse_profile, false},
    {"title", parse_title, true},        {"rule", parse_rule, true},
    {"needs", parse_needs, true},        {"hosts", parse_hosts, false},
    {"routes", parse_paths, false},      {"paths", parse_paths, false},
    {"topology", topology_parse, false}, {"attach", topology_parse_attach, false},
    {"mtu", parse_mtu, false},           {"ip", parse_ip, false},
    {"timers", parse_timers, false},     {"extensions", parse_extensions, false},
    {"host", parse_host, false},         {"seed", parse_seed, false},
    {"lenient", parse_lenient, true},    {0},
};

static const struct header *find(const char *keyword)
{
    const struct header *header = headers;

    while (header->keyword && !text_is(keyword, header->keyword))
        header++;
    return header;
}

bool header_has(const char *keyword)
{
    return find(keyword)->keyword != NULL;
}

bool header_parse(struct parser *parser, const char *keyword, char **words)
{
    const struct header *header = find(keyword);

    if (!header->anywhere && parser->has_steps)
        return fail(parser->error, "'%s' must come before the first step", header->keyword);
    return header->parse(parser, words);
}
