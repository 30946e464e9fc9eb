/* The statements that describe a network of switches, and the steps that change its ports. */
#include "parser.h"

#include "network/model/topology_text.h"

static bool may_have_a_topology(const struct parser *parser)
{
    const struct scenario *scenario = parser->scenario;
    struct topology_node unused;

    if (!scenario->has_network)
        return fail(parser->error, "'topology' comes after 'hosts'");
    if (scenario->topology)
        return fail(parser->error, "'topology' is given twice");
    for (unsigned i = 0; i < scenario->hosts; i++) {
        const char *name = names_at(scenario->names, i)->text;

        if (topology_is_switch_name(name, &unused))
            return fail(parser->error, "the host '%s' has the name of a switch", name);
    }
    return !parser->has_paths || fail(parser->error, "give 'routes' or 'topology', not both");
}

bool topology_parse(struct parser *parser, char **words)
{
    struct scenario *scenario = parser->scenario;

    if (!may_have_a_topology(parser))
        return false;
    scenario->topology = topology_read(words, scenario->hosts, &scenario->ports, parser->error);
    if (scenario->topology)
        scenario->paths = scenario->topology->nodes[topology_top(scenario->topology)];
    return scenario->topology != NULL;
}

static unsigned find_host(const void *scenario, const char *word)
{
    return names_find(((const struct scenario *)scenario)->names, word);
}

static struct topology_names names_of(const struct parser *parser)
{
    return (struct topology_names){parser->scenario->topology, find_host, parser->scenario};
}

bool topology_parse_attach(struct parser *parser, char **words)
{
    static const char usage[] = "'attach' takes a leaf and its hosts, as in 'attach leaf0 a b'";
    const struct topology_names names = names_of(parser);
    struct topology_node leaf;
    struct topology_node host;

    if (!parser->scenario->topology)
        return fail(parser->error, "'attach' comes after 'topology'");
    if (!words[0] || !words[1])
        return fail(parser->error, usage);
    if (!topology_read_node(&names, *words, &leaf, parser->error))
        return false;
    while (*++words) {
        if (!topology_read_node(&names, *words, &host, parser->error))
            return false;
        if (leaf.tier != TIER_LEAF || host.tier != TIER_HOST)
            return fail(parser->error, usage);
        parser->scenario->topology->leaf_of[host.index] = (uint16_t)leaf.index;
    }
    return true;
}

static bool parse_change(struct parser *parser, struct statement *statement, char **words,
                         bool is_both_ways)
{
    const struct topology_names names = names_of(parser);

    statement->change = g_new0(struct port_change, 1);
    statement->change->is_both_ways = is_both_ways;
    return topology_read_change(&names, words, statement->change, parser->error);
}

bool topology_parse_link(struct parser *parser, struct statement *statement, char **words)
{
    return parse_change(parser, statement, words, true);
}

bool topology_parse_port(struct parser *parser, struct statement *statement, char **words)
{
    return parse_change(parser, statement, words, false);
}
