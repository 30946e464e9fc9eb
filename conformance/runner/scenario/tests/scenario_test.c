#include "scenario.h"

#include <criterion/criterion.h>
#include <string.h>

static const char *const no_folders[] = {NULL};

Test(scenario, an_error_has_file_line_and_cause)
{
    static const char *const cases[][2] = {
        {"", "s:1: the scenario has no steps"},
        {"\n\nsned", "s:3: 'sned' is not a statement"},
        {"format 2", "s:1: this srdlab reads only scenarios of format 1"},
        {"rule SRD-NO-1", "s:1: the spec has no requirement"},
        {"needs magic", "s:1: 'needs' takes one or more of"},
        {"open\nmtu 9000", "s:2: 'mtu' comes before the first step"},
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
        {"wait 10", "s:1: '10' needs a unit of time"},
        {"wait 1ms-2ms", "s:1: '1ms-2ms' is a negative time"},
        {"wait 10 ms", "s:1: this takes one time"},
        {"open\nrepeat 2\nopen", "s:2: 'repeat' has no 'end'"},
        {"end", "s:1: 'end' has no 'repeat'"},
        {"netem loss 1%", "s:1: only a scenario with 'hosts'"},
        {"hosts a b\nopen", "s:2: this needs the scripted peer"},
        {"hosts a a", "s:1: 'a' is a host already"},
        {"hosts a b\nnetem path 8 loss 1%", "s:2: 'path' takes a number from 0 to 7"},
        {"hosts a b\ntrace gone.trace", "s:2: there is no trace 'gone.trace'"},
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
