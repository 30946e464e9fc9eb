/* Parses the steps that take "key=value" arguments. */
#include "forms.h"

static const struct form common_forms[] = {
    {"post", "recv", DO_POST_RECV, 0, "on qp size count", IS_WR, false, 0},
    {"restart", NULL, DO_RESTART, 0, "on", BINDS_NOTHING, false, 0},
    {"inject", "raw", DO_INJECT_RAW, 0, "from port ecn data size", BINDS_NOTHING, true, 0},
    {"answer", "off", DO_ANSWER_OFF, 0, "", BINDS_NOTHING, true, 0},
    {"expect", "packet", DO_EXPECT, ABOUT_PACKET, "to port ecn", IS_PACKET, true, 0},
    {"expect", "completion", DO_EXPECT, ABOUT_COMPLETION, "on qp wr status size data", IS_EVENT,
     false, 0},
    {"expect", "nothing", DO_EXPECT, ABOUT_ANYTHING, "", BINDS_NOTHING, false, 0},
    {"expect", "memory", DO_EXPECT_MEMORY, 0, "region offset size data", BINDS_NOTHING, false, 0},
    {"expect", "drained", DO_EXPECT_DRAINED, 0, "", BINDS_NOTHING, false, 0},
    {"inspect", "memory", DO_INSPECT_MEMORY, 0, "region offset size", BINDS_NOTHING, false, 0},
    {0},
};

static const struct language *language_of(const struct parser *parser)
{
    return parser->scenario->protocol->profile == PROFILE_ROCE ? &roce_language : &srd_language;
}

/* 0 if there is none. */
static unsigned type_named(const struct vocabulary *words, const char *name)
{
    for (unsigned type = 1; type < MAX_PACKET_TYPES; type++) {
        if (words->type_name(type) && text_is(name, words->type_name(type)))
            return type;
    }
    return 0;
}

static bool fits(const struct parser *parser, const struct form *form, const char *subject)
{
    if (!form->subject)
        return true;
    return text_is(form->subject, "TYPE") ? type_named(parser_words(parser), subject) != 0
                                          : text_is(subject, form->subject);
}

static const struct form *find_form(struct parser *parser, const char *verb, const char *subject)
{
    const struct form *const tables[] = {language_of(parser)->forms, common_forms};
    g_autoptr(GString) choices = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const struct form *form = tables[i]; form->verb; form++) {
            if (!text_is(verb, form->verb))
                continue;
            if (fits(parser, form, subject))
                return form;
            g_string_append_printf(choices, "%s%s", choices->len ? ", " : "",
                                   text_is(form->subject, "TYPE") ? "a packet type"
                                                                  : form->subject);
        }
    }
    if (choices->len == 0)
        fail(parser->error, "'%.60s' is not a statement", verb);
    else
        fail(parser->error, "after '%s' comes one of: %s", verb, choices->str);
    return NULL;
}

static bool is_allowed(const struct parser *parser, const struct form *form,
                       const struct statement *statement, unsigned key)
{
    const struct vocabulary *words = parser_words(parser);

    if (statement->verb == DO_EXPECT && (key == K_WITHIN || key == K_FOR))
        return (key == K_FOR) == (statement->expectation == MUST_NOT_HAPPEN);
    return language_of(parser)->allows(statement, key,
                                       key_is_in(words, key, form->keys) ||
                                           about_has_field(words, statement->about, key));
}

/* Release 1.0.0 let a step that has no packet take the fields of SRD's common header, to no effect.
 * Stored scenarios may have them, but no message offers them. */
static bool is_ignored(const struct parser *parser, const struct statement *statement, unsigned key)
{
    return parser->scenario->protocol->profile == PROFILE_WIRE && statement->about == 0 &&
           key < MAX_FIELDS && parser_words(parser)->has_field(0, key);
}

static bool refuse_key(struct parser *parser, const struct form *form,
                       const struct statement *statement, unsigned key)
{
    g_autoptr(GString) choices = g_string_new(NULL);

    for (unsigned other = 0; other < KEY_END; other++) {
        if (is_allowed(parser, form, statement, other))
            g_string_append_printf(choices, " %s", key_name(parser_words(parser), other));
    }
    return fail(parser->error, "'%s' has no meaning here; this statement takes%s",
                key_name(parser_words(parser), key), choices->len ? choices->str : " no keys");
}

static bool is_condition(const struct parser *parser, const struct statement *statement,
                         unsigned key)
{
    if (statement->verb == DO_ANSWER)
        return key < MEMBER_END && language_of(parser)->answer_matches_on(statement, key);
    return statement->verb == DO_EXPECT &&
           (key == K_IS || (key < MEMBER_END && statement->about != ABOUT_VERDICT));
}

/* The scripted hosts only send and get packets. */
static bool check_host(struct parser *parser, const struct statement *statement,
                       const struct argument *argument)
{
    bool is_iut = parser->scenario->has_network || argument->name == HOST_IUT;

    if (argument->key == K_ON && !is_iut)
        return fail(parser->error, "'on' takes an IUT, and that host is played by the scenario");
    if (argument->key == K_FROM && is_iut && statement->verb != DO_EXPECT)
        return fail(parser->error, "'from' takes a host that the scenario plays");
    return true;
}

static bool add_argument(struct parser *parser, const struct form *form,
                         struct statement *statement, const char *word)
{
    GArray *arguments = statement->arguments;

    g_array_set_size(arguments, arguments->len + 1);
    struct argument *argument = AT(arguments, struct argument, arguments->len - 1);

    if (!argument_parse(parser, word, argument))
        return false;
    unsigned key = argument->key;
    const struct argument *first = statement_argument(statement, key);
    bool is_bound = key == K_VALUE && statement->verb == DO_EXPECT_COUNTER;

    if (!is_allowed(parser, form, statement, key) && !is_ignored(parser, statement, key))
        return refuse_key(parser, form, statement, key);
    argument->is_condition = is_condition(parser, statement, key);
    if (argument->comparison != EQUAL && !is_bound && !argument->is_condition)
        return fail(parser->error, "here '%s' takes only =", key_name(parser_words(parser), key));
    if (first != argument && (first->comparison == EQUAL || argument->comparison == EQUAL))
        return fail(parser->error, "'%s' is given twice", key_name(parser_words(parser), key));
    return check_host(parser, statement, argument);
}

static bool require(struct parser *parser, const struct statement *statement, unsigned one,
                    unsigned other)
{
    if (statement_argument(statement, one) || statement_argument(statement, other))
        return true;
    if (one == other)
        return fail(parser->error, "this statement needs '%s'",
                    key_name(parser_words(parser), one));
    return fail(parser->error, "this statement needs '%s' or '%s'",
                key_name(parser_words(parser), one), key_name(parser_words(parser), other));
}

static bool check_complete(struct parser *parser, const struct statement *statement)
{
    if (statement->verb == DO_EXPECT_MEMORY || statement->verb == DO_INSPECT_MEMORY)
        return require(parser, statement, K_REGION, K_REGION);
    if (statement->verb == DO_MODIFY || statement->verb == DO_PAUSE || statement->verb == DO_RESUME)
        return require(parser, statement, K_QP, K_QP) &&
               (statement->verb != DO_MODIFY || require(parser, statement, K_STATE, K_STATE));
    if (statement->verb == DO_LEAP)
        return require(parser, statement, K_UNIT, K_UNIT);
    if (statement->verb == DO_FAULT_SEND || statement->verb == DO_FAULT_RECEIVE)
        return require(parser, statement, K_ERROR, K_ERROR);
    if (statement_argument(statement, K_BIT) && !require(parser, statement, K_FLIP, K_FLIP))
        return false;
    if (statement_argument(statement, K_MODULO) && !require(parser, statement, K_PORT, K_PORT))
        return false;
    if (statement->verb == DO_EXPECT_COUNTER)
        return require(parser, statement, K_NAME, K_NAME) &&
               require(parser, statement, K_VALUE, K_VALUE);
    if (statement->verb != DO_EXPECT && statement_argument(statement, K_DATA) &&
        statement_argument(statement, K_SIZE))
        return fail(parser->error, "give 'data' or 'size', not both");
    if (statement_argument(statement, K_BYTE))
        return require(parser, statement, K_PATCH, K_PATCH);
    return statement->about != ABOUT_VERDICT || require(parser, statement, K_OF, F_PSN);
}

uint64_t stream_op_needs(enum stream_op op)
{
    static const uint64_t needed[] = {
        [STREAM_WRITE] = SRDLAB_CAN_WRITE,
        [STREAM_WRITE_IMMEDIATE] = SRDLAB_CAN_WRITE | SRDLAB_CAN_IMMEDIATE,
        [STREAM_READ] = SRDLAB_CAN_READ,
        [STREAM_MIX] = 0,
    };

    return needed[op];
}

/* A scenario need not say what it plainly uses. */
static uint64_t capabilities_used(const struct statement *statement,
                                  const struct argument *argument)
{
    switch (argument->key) {
    case F_IMMEDIATE:
        return SRDLAB_CAN_IMMEDIATE;
    case K_UNRELIABLE:
        return SRDLAB_CAN_UD;
    case K_UNSOLICITED:
        return statement->verb == DO_CREATE_QP ? SRDLAB_CAN_UNSOLICITED : 0;
    case K_DOMAIN:
        return SRDLAB_CAN_DOMAINS;
    case K_STATELESS:
        return SRDLAB_CAN_STATELESS | SRDLAB_CAN_READ | SRDLAB_CAN_WRITE;
    case K_BUFFER:
        return SRDLAB_CAN_LKEYS;
    case K_STATE:
        return SRDLAB_CAN_STATES;
    case K_CQ_DEPTH:
        return SRDLAB_CAN_CQ;
    case K_AH:
    case K_SECOND:
        return SRDLAB_CAN_AHS;
    case K_WR:
        return statement->about == ABOUT_RECEIVED ? SRDLAB_CAN_RECEIVES : 0;
    case K_OP:
        return stream_op_needs((enum stream_op)text_index(argument->word, stream_op_names));
    default:
        return 0;
    }
}

static bool bind_name(struct parser *parser, const struct form *form, struct statement *statement,
                      char **words)
{
    if (form->binds == BINDS_NOTHING || statement->expectation == MUST_NOT_HAPPEN)
        return fail(parser->error, "this statement has nothing for 'as' to name");
    if (!words[0] || words[1])
        return fail(parser->error, "'as' takes one name, at the end of the line");
    statement->binds = names_bind(parser->scenario->names, words[0], form->binds,
                                  language_of(parser)->bound_type(statement), parser->error);
    return statement->binds != NO_NAME;
}

static const struct form *parse_head(struct parser *parser, struct statement *statement,
                                     char ***words)
{
    const char *verb = *(*words)++;

    if (text_is(verb, "await")) {
        verb = "expect";
        statement->expectation = MAY_HAPPEN;
    } else if (text_is(verb, "expect") && text_is(**words, "no")) {
        ++*words;
        statement->expectation = MUST_NOT_HAPPEN;
    }
    const struct form *form = find_form(parser, verb, **words);

    if (!form)
        return NULL;
    if (statement->expectation != MUST_HAPPEN &&
        (form->does != DO_EXPECT || form->about == ABOUT_ANYTHING)) {
        fail(parser->error, "'%s' goes only with a plain 'expect'", form->subject);
        return NULL;
    }
    statement->verb = form->does;
    statement->about =
        text_is(form->subject, "TYPE") ? type_named(parser_words(parser), **words) : form->about;
    if (form->about == ABOUT_ANYTHING)
        statement->expectation = MUST_NOT_HAPPEN;
    *words += form->subject != NULL;
    return form;
}

bool form_parse(struct parser *parser, struct statement *statement, char **words)
{
    struct scenario *scenario = parser->scenario;
    const struct form *form = parse_head(parser, statement, &words);

    if (!form)
        return false;
    if (form->needs_peer && scenario->has_network)
        return fail(parser->error,
                    "this needs the scripted peer, which a scenario with 'hosts' lacks");
    for (; *words && !text_is(*words, "as"); words++) {
        if (!add_argument(parser, form, statement, *words))
            return false;
    }
    scenario->capabilities |= form->capabilities | language_of(parser)->capabilities(statement);
    for (guint i = 0; i < statement->arguments->len; i++)
        scenario->capabilities |=
            capabilities_used(statement, AT(statement->arguments, struct argument, i));
    if (scenario->capabilities & parser->forbidden)
        return fail(parser->error, "the IUT cannot do this");
    return check_complete(parser, statement) &&
           (!*words || bind_name(parser, form, statement, words + 1));
}
