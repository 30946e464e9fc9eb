#include "scenario.h"

#include <criterion/criterion.h>

#define TREE "hosts a b\ntopology fat-tree k=4\n"

static const char *const no_folders[] = {NULL};

Test(scenario, an_error_has_file_line_and_cause)
{
    static const char *const cases[][2] = {
        {"", "s:1: the scenario has no steps"},
        {"\n\nsned", "s:3: 'sned' is not a statement"},
        {"format 2", "s:1: this srdlab reads only scenarios of format 1"},
        {"rule SRD-NO-1", "s:1: the spec has no requirement"},
        {"needs magic", "s:1: 'needs' takes one or more of"},
        {"open\nmtu 9000", "s:2: 'mtu' must come before the first step"},
        {"title t\nhost x 192.0.2.2:7374\nopen",
         "s:2: another host has the address 192.0.2.2:7374"},
        {"host peer 192.0.2.1:7373\nopen", "s:1: another host has the address 192.0.2.1:7373"},
        {"title t\nhost x [2001:db8::9]:1\nopen", "s:2: this address needs 'ip 6'"},
        {"post", "s:1: after 'post' comes one of: send, write, read, recv"},
        {"post send colour=1", "s:1: there is no key called 'colour'"},
        {"post send psn=1", "s:1: 'psn' has no meaning here; this statement takes"},
        {"post send size = 1", "s:1: 'size' is not of the form key=value"},
        {"post send size=1 size=2", "s:1: 'size' is given twice"},
        {"post send size>1", "s:1: here 'size' takes only ="},
        {"post send data=\"open", "s:1: a quote is not closed"},
        {"post send data=0xabc", "s:1: data takes"},
        {"post send on=peer", "s:1: 'on' takes an IUT"},
        {"post send as rnr", "s:1: 'rnr' has a meaning already"},
        {"inject send path=256", "s:1: path is at most 255"},
        {"inject send psn=1+", "s:1: a value is missing"},
        {"inject send window=1", "s:1: 'window' has no meaning here"},
        {"inject ack of=p", "s:1: of takes the name of a packet, and nothing above binds 'p'"},
        {"inject ack ranges=+1", "s:1: ranges are written like"},
        {"post send as m\ninject ack of=m", "s:2: of takes a packet, and 'm' is a WR"},
        {"open as c\ncheck c.qkey = 1", "s:2: 'c' has no number called 'qkey'"},
        {"expect verdict is=rnr", "s:1: this statement needs 'of' or 'psn'"},
        {"expect no send within=1s", "s:1: 'within' has no meaning here"},
        {"leap signed=1", "s:1: this statement needs 'unit'"},
        {"leap unit=11ms", "s:1: unit is at most 10000000"},
        {"leap unit=1ms since=1970", "s:1: since is one of boot, launch, start"},
        {"leap unit=1ms as w\nwait w.size", "s:2: 'w' has no number called 'size'"},
        {"fault send", "s:1: this statement needs 'error'"},
        {"fault send error=ebadf", "s:1: error is one of eagain, enobufs"},
        {"fault receive error=eagain percent=101", "s:1: percent is at most 100"},
        {"wait 10", "s:1: '10' needs a unit of time"},
        {"wait 1ms-2ms", "s:1: '1ms-2ms' is a negative time"},
        {"wait 10 ms", "s:1: this takes one time"},
        {"open\nrepeat 2\nopen", "s:2: 'repeat' has no 'end'"},
        {"end", "s:1: 'end' has no 'repeat'"},
        {"netem loss 1%", "s:1: only a scenario with 'hosts'"},
        {"hosts a b\nopen", "s:2: this needs the scripted peer"},
        {"hosts a a", "s:1: 'a' is a host already"},
        {"hosts a b\nroutes 2\nnetem route 2 loss 1%", "s:3: 'route' takes a number from 0 to 1"},
        {"hosts a b\nnetem path 8 loss 1%", "s:2: 'path' takes a number from 0 to 7"},
        {"hosts a b\ntrace gone.trace", "s:2: there is no trace 'gone.trace'"},
        {"topology fat-tree k=4", "s:1: 'topology' comes after 'hosts'"},
        {"hosts a b\ntopology ring", "s:2: after 'topology' comes leaf-spine or fat-tree"},
        {"hosts a b\ntopology fat-tree", "s:2: after 'fat-tree' comes k=N"},
        {"hosts a b\ntopology fat-tree k=3", "s:2: after 'fat-tree' comes k=N"},
        {"hosts a b\ntopology fat-tree k=18",
         "s:2: after 'fat-tree' comes k=N, an even number from 2 to 16"},
        {"hosts a b\ntopology leaf-spine leaves=2", "s:2: after 'leaf-spine' come leaves=N"},
        {"hosts a b\ntopology leaf-spine leaves=65 spines=1",
         "s:2: after 'leaf-spine' come leaves=N"},
        {"hosts a b\ntopology leaf-spine leaves=1 spines=0",
         "s:2: after 'leaf-spine' come leaves=N"},
        {"hosts a b\ntopology fat-tree k=2 down", "s:2: 'down' has no meaning here"},
        {"hosts a b\ntopology leaf-spine leaves=1 spines=1\nlink core0 * down",
         "s:3: a leaf-spine network has no cores"},
        {"hosts a b c\ntopology fat-tree k=2", "s:2: a fat tree with k=2 has room for 2 hosts"},
        {"hosts a leaf9\ntopology fat-tree k=2", "s:2: the host 'leaf9' has the name of a switch"},
        {"hosts a b\npaths 2\ntopology fat-tree k=2", "s:3: give 'routes' or 'topology'"},
        {"hosts a b\nattach leaf0 a", "s:2: 'attach' comes after 'topology'"},
        {"hosts a b\nlink a * down", "s:2: 'link' needs a 'topology'"},
        {"check dropped.luck = 0", "s:1: after 'dropped.' comes one of: loss trace"},
        {TREE "paths 2", "s:3: give 'routes' or 'topology'"},
        {TREE "topology fat-tree k=4", "s:3: 'topology' is given twice"},
        {TREE "attach leaf0", "s:3: 'attach' takes a leaf"},
        {TREE "attach spine0 a", "s:3: 'attach' takes a leaf"},
        {TREE "attach leaf0 *", "s:3: 'attach' takes a leaf"},
        {TREE "attach leaf8 a", "s:3: there is no 'leaf8'; the last is leaf7"},
        {TREE "link a *", "s:3: 'link' takes two ends and settings"},
        {TREE "port c * down", "s:3: 'c' is not a host, a switch"},
        {TREE "link a b down", "s:3: no link joins 'a' and 'b'"},
        {TREE "link leaf0 spine2 down", "s:3: no link joins"},
        {TREE "link * * up down", "s:3: 'up' or 'down' is given twice"},
        {TREE "link * * delay=0 delay=0", "s:3: 'delay' is given twice"},
        {TREE "link * * rate", "s:3: 'rate' has no meaning here"},
        {TREE "link * * rate=999kbit", "s:3: 'rate' takes a rate from 1mbit to 10tbit"},
        {TREE "link * * rate=11tbit", "s:3: 'rate' takes"},
        {TREE "link * * delay=5", "s:3: 'delay' takes a time"},
        {TREE "link * * delay=1.1s", "s:3: 'delay' takes a time"},
        {TREE "link * * queue=1000000001", "s:3: 'queue' takes a number of bytes"},
        {TREE "link * * ecn=0", "s:3: 'ecn' takes"},
        {TREE "link * * ecn=9..8", "s:3: 'ecn' takes"},
        {TREE "link * * ecn=9..", "s:3: 'ecn' takes"},
        {TREE "link * * loss=101%", "s:3: '101%' is not a percentage"},
        {TREE "netem loss 1%", "s:3: a topology has no numbered routes"},
        {TREE "trace path 0 x", "s:3: a topology has no numbered routes"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        cr_assert_null(scenario_parse("s", cases[i][0], no_folders, &error), "%s", cases[i][0]);
        cr_expect(g_str_has_prefix(error->message, cases[i][1]), "%s", error->message);
    }
}

Test(scenario, keeps_quoted_text_and_infers_capabilities)
{
    struct scenario *scenario = scenario_parse(
        "s", "POST Write data=\"A # \\\"b\\\"\" Immediate=2+3*4-6/2 # remark", no_folders, NULL);
    const struct statement *step = (const void *)scenario->statements->data;
    g_autoptr(GBytes) wanted = g_bytes_new_static("A # \"b\"", 7);
    uint64_t value;

    cr_expect(g_bytes_equal(statement_argument(step, K_DATA)->bytes, wanted));
    cr_expect(expression_is_constant(statement_argument(step, F_IMMEDIATE)->number, &value) &&
              value == 11);
    cr_expect_eq(scenario->capabilities, SRDLAB_CAN_WRITE | SRDLAB_CAN_IMMEDIATE);
    scenario_free(scenario);
}

Test(scenario, reads_a_topology_and_a_change_to_it)
{
    struct scenario *scenario = scenario_parse("s",
                                               "hosts a b c\n"
                                               "Topology Leaf-Spine leaves=3 spines=5 ECN=10..20\n"
                                               "attach LEAF2 A\n"
                                               "port * spine4 queue=0 ecn=7 loss=50% down\n",
                                               no_folders, NULL);
    const struct port_change *change =
        ((struct statement *)(void *)scenario->statements->data)->change;

    cr_expect_eq(scenario->paths, 5);
    cr_expect_arr_eq(scenario->topology->leaf_of, ((uint16_t[]){2, 1, 2}), 3 * sizeof(uint16_t));
    cr_expect(scenario->ports.ecn_min == 10 && scenario->ports.ecn_max == 20);
    cr_expect(change->ports.from.tier == TIERS && change->ports.to.index == 4);
    cr_expect_eq(change->which, PORT_QUEUE | PORT_ECN | PORT_LOSS | PORT_STATE);
    cr_expect(change->settings.ecn_min == 7 && change->settings.ecn_max == 7);
    cr_expect(change->settings.is_down && !change->is_both_ways);
    scenario_free(scenario);
}

Test(scenario, no_mixture_of_words_upsets_the_parser)
{
    static const char *const words[] = {
        "\n",        "\n",       "\npost ",  "\ninject ",   "\nexpect ", "\nanswer ",
        "\nrepeat ", "\nend",    "\ncheck ", "hosts a b\n", "\nnetem ",  "\ntrace ",
        "\ntimers ", "\nneeds ", "\nuntil ", "send ",       "ack ",      "no ",
        "path ",     "uplink ",  "as ",      "a",           "psn",       "data",
        "ranges",    "of",       "=",        "<",           "+",         "*",
        ".",         "..",       ":",        ",",           "\"",        "\\",
        "1",         "1ms",      "0x",       " ",           "é",         "\nopen as a\n",
    };
    struct prng prng = {1};
    int parsed = 0;

    for (int round = 0; round < 30000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        g_autoptr(GError) error = NULL;

        for (uint64_t left = prng_next(&prng) % 9; left > 0; left--)
            g_string_append(text, words[prng_next(&prng) % G_N_ELEMENTS(words)]);
        struct scenario *scenario = scenario_parse("s", text->str, no_folders, &error);

        cr_assert(scenario ? !error : g_str_has_prefix(error->message, "s:"), "%s", text->str);
        parsed += scenario != NULL;
        scenario_free(scenario);
    }
    cr_expect_gt(parsed, 0);
}
