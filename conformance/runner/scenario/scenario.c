#include "scenario.h"

#include "parser.h"
#include "protocols/profiles/profiles.h"

#include <string.h>

enum {
    DEFAULT_PATHS = 8,
    DEFAULT_MTU = 1500,
    LONGEST_QUOTE = 200,
    MAX_LINES = 2000000,
};

static struct statement *statement_at(const struct parser *parser, unsigned index)
{
    return AT(parser->scenario->statements, struct statement, index);
}

static bool parse_bare(struct parser *parser, struct statement *statement, char **words)
{
    (void)statement;
    return !*words || fail(parser->error, "'%s' has no meaning here", *words);
}

static bool parse_one_value(struct parser *parser, struct statement *statement, char **words)
{
    bool is_time = statement->verb != DO_REPEAT;

    if (!words[0] || words[1])
        return fail(parser->error, "this takes one %s, without spaces",
                    is_time ? "time" : "number");
    statement->left = value_parse(parser, words[0], is_time);
    return statement->left != NULL;
}

static bool parse_comparison(struct parser *parser, struct statement *statement, char **words)
{
    g_autofree char *text = g_strjoinv("", words);
    size_t left_length = strcspn(text, "=!<>");
    size_t sign_length = comparison_parse(text + left_length, &statement->comparison);

    if (sign_length == 0)
        return fail(parser->error, "this takes a comparison, such as 'failed = 0'");
    text[left_length] = '\0';
    statement->left = value_parse(parser, text, false);
    if (statement->left)
        statement->right = value_parse(parser, text + left_length + sign_length, false);
    return statement->right != NULL;
}

static bool parse_target(struct parser *parser, struct statement *statement, char **words)
{
    const struct names *names = parser->scenario->names;
    bool takes_region = statement->verb == DO_DESTROY;

    statement->target = words[0] && !words[1] ? names_find(names, words[0]) : NO_NAME;
    if (statement->target != NO_NAME) {
        enum sort sort = names_at(names, statement->target)->sort;

        if (sort == IS_QP || (takes_region && sort == IS_REGION))
            return true;
    }
    return fail(parser->error, "this takes the name of a QP%s", takes_region ? " or a region" : "");
}

static bool parse_repeat(struct parser *parser, struct statement *statement, char **words)
{
    if (parser->nesting == MAX_NESTING)
        return fail(parser->error, "'repeat' nests at most %d deep", MAX_NESTING);
    parser->open_repeats[parser->nesting++] = parser->scenario->statements->len - 1;
    return parse_one_value(parser, statement, words);
}

static bool parse_until(struct parser *parser, struct statement *statement, char **words)
{
    if (parser->nesting == 0)
        return fail(parser->error, "'until' stands inside a 'repeat'");
    statement->target = parser->open_repeats[parser->nesting - 1];
    return parse_comparison(parser, statement, words);
}

static bool parse_end(struct parser *parser, struct statement *statement, char **words)
{
    if (parser->nesting == 0)
        return fail(parser->error, "'end' has no 'repeat'");
    statement->target = parser->open_repeats[--parser->nesting];
    statement_at(parser, statement->target)->target = parser->scenario->statements->len - 1;
    return parse_bare(parser, statement, words);
}

/* The steps that are not in the table of forms. */
static const struct {
    const char *keyword;
    enum verb verb;
    bool (*parse)(struct parser *parser, struct statement *statement, char **words);
} steps[] = {
    {"netem", DO_NETEM, network_parse},
    {"trace", DO_TRACE, network_parse},
    {"pathmtu", DO_PATH_MTU, network_parse},
    {"link", DO_CHANGE_PORTS, topology_parse_link},
    {"port", DO_CHANGE_PORTS, topology_parse_port},
    {"heal", DO_HEAL, network_parse},
    {"destroy", DO_DESTROY, parse_target},
    {"fail", DO_FAIL, parse_target},
    {"check", DO_CHECK, parse_comparison},
    {"assume", DO_ASSUME, parse_comparison},
    {"settle", DO_SETTLE, parse_comparison},
    {"wait", DO_WAIT, parse_one_value},
    {"at", DO_AT, parse_one_value},
    {"jump", DO_JUMP, parse_one_value},
    {"forget", DO_FORGET, parse_bare},
    {"mark", DO_MARK, parse_bare},
    {"until", DO_UNTIL, parse_until},
    {"repeat", DO_REPEAT, parse_repeat},
    {"end", DO_END, parse_end},
};

static struct statement *add_statement(struct parser *parser, unsigned line, char **words)
{
    GArray *statements = parser->scenario->statements;
    g_autofree char *text = g_strjoinv(" ", words);
    struct statement statement = {
        .line = line,
        .text = text_printable(text, MIN(strlen(text), LONGEST_QUOTE)),
        .rule = parser->rule,
        .is_lenient = parser->is_lenient,
        .arguments = g_array_new(false, true, sizeof(struct argument)),
        .binds = NO_NAME,
    };

    g_array_set_clear_func(statement.arguments, argument_clear);
    g_array_append_val(statements, statement);
    return statement_at(parser, statements->len - 1);
}

bool parser_take_line(void *context, unsigned line, char **words, GError **error)
{
    struct parser *parser = context;

    parser->error = error;
    parser->line = line;
    if (header_has(words[0]))
        return header_parse(parser, words[0], words + 1);
    header_settle_hosts(parser);
    parser->has_steps = true;
    struct statement *statement = add_statement(parser, line, words);

    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        if (text_is(words[0], steps[i].keyword)) {
            statement->verb = steps[i].verb;
            return steps[i].parse(parser, statement, words + 1);
        }
    }
    return form_parse(parser, statement, words);
}

static void clear_statement(void *pointer)
{
    struct statement *statement = pointer;

    g_free(statement->text);
    g_array_unref(statement->arguments);
    g_free(statement->left);
    g_free(statement->right);
    g_free(statement->netem);
    g_free(statement->change);
}

static bool check_complete_scenario(const struct parser *parser, GError **error)
{
    const char *file = parser->scenario->file;

    if (parser->nesting > 0)
        return fail(error, "%s:%u: 'repeat' has no 'end'", file,
                    statement_at(parser, parser->open_repeats[parser->nesting - 1])->line);
    if (!header_check_addresses(parser, error))
        return false;
    return parser->scenario->statements->len > 0 ||
           fail(error, "%s:1: the scenario has no steps", file);
}

struct parser parser_begin(const char *file, const char *const *folders)
{
    struct scenario *scenario = g_new0(struct scenario, 1);

    scenario->file = text_printable(file, strlen(file));
    scenario->title = g_strdup("");
    scenario->paths = DEFAULT_PATHS;
    scenario->mtu = DEFAULT_MTU;
    scenario->seed = NEVER;
    scenario->addresses = g_array_new(false, true, sizeof(struct srdlab_address));
    scenario->address_lines = g_array_new(false, true, sizeof(unsigned));
    scenario->protocol = protocol_of(PROFILE_WIRE);
    scenario->names = names_new(scenario->protocol->words);
    scenario->rules = g_ptr_array_new();
    scenario->traces =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)trace_free);
    scenario->statements = g_array_new(false, false, sizeof(struct statement));
    g_array_set_clear_func(scenario->statements, clear_statement);
    return (struct parser){.scenario = scenario, .folders = folders};
}

struct scenario *parser_end(struct parser *parser, bool is_sound, GError **error)
{
    if (is_sound && check_complete_scenario(parser, error))
        return parser->scenario;
    scenario_free(parser->scenario);
    return NULL;
}

struct scenario *scenario_parse(const char *file, const char *text, const char *const *folders,
                                GError **error)
{
    if (!text_check_lines(file, text, "a scenario", MAX_LINES, SIZE_MAX, error))
        return NULL;
    struct parser parser = parser_begin(file, folders);
    bool is_read = text_each_line(file, text, parser_take_line, &parser, error);

    if (!is_read && parser.rule && text_is(parser.rule->profile, profile_names[PROFILE_ROCE]) &&
        parser.scenario->protocol->profile != PROFILE_ROCE)
        add_hint(error, "A scenario for RoCE begins with the line 'profile roce'.");
    return parser_end(&parser, is_read, error);
}

void scenario_free(struct scenario *scenario)
{
    if (!scenario)
        return;
    g_free(scenario->file);
    g_free(scenario->title);
    g_free(scenario->topology);
    g_array_unref(scenario->addresses);
    g_array_unref(scenario->address_lines);
    names_free(scenario->names);
    g_ptr_array_unref(scenario->rules);
    g_array_unref(scenario->statements);
    g_hash_table_unref(scenario->traces);
    g_free(scenario);
}

bool statement_reads(const struct statement *statement, enum variable variable)
{
    return expression_has_variable(statement->left, variable) ||
           expression_has_variable(statement->right, variable);
}
