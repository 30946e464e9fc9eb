#include "session.h"

#include "artifacts.h"
#include "attempts.h"
#include "common/text.h"
#include "generated.h"
#include "isolate.h"
#include "iut/socket_address.h"
#include "protocols/profiles/profiles.h"
#include "result_builder.h"
#include "runner/play/play.h"
#include "runner/testbed/real_time.h"

enum {
    /* Each hang costs the whole timeout, so a run gives up after this many. */
    MAX_HANGS = 3,
    LINK_TRIES = 4,
};

struct session {
    struct session_options options;
    struct iut_identity identity;
    char *peer_name;
    enum profile profile;
    uint64_t shared_capabilities;
    struct iut *iuts[MAX_HOSTS];  /* kept from test to test */
    struct real_network *network; /* in real time, open as long as the IUTs are */
    unsigned hangs;
    unsigned max_instances; /* lowered if no more connect to the listener */
};

struct job {
    struct session *session;
    const struct test *test;
};

void session_stop_instances(struct session *session)
{
    for (unsigned i = 0; i < MAX_HOSTS; i++)
        iut_close(g_steal_pointer(&session->iuts[i]));
    real_network_close(g_steal_pointer(&session->network));
}

static bool can_be_hosted(const struct iut_target *target)
{
    return !target->needs_virtual_time && !target->plugin && !target->listener &&
           !socket_address_is_valid(target->command);
}

/* Sets `needs_virtual_time` in the target if the IUT has to be given virtual time. */
static struct iut *open_iut(struct session *session, struct iut_target *target, unsigned host,
                            GError **error)
{
    const struct real_network_options *network = session->options.network;

    if (network && !session->network)
        session->network = real_network_open(network, error);
    if (network && !(session->network && real_network_enter(session->network, host, error)))
        return NULL;
    struct iut *iut = iut_open(target, error);

    if (network)
        real_network_leave(session->network);
    if (!iut || iut_identity(iut)->is_wall == (network != NULL))
        return iut;
    if (!network && iut_identity(iut)->profile == PROFILE_SERVICE && can_be_hosted(target)) {
        iut_close(iut);
        target->needs_virtual_time = true;
        return iut_open(target, error);
    }
    fail(error, "%s",
         network ? "the IUT's clock is stepped, so it runs only on the fabric 'sim'"
                 : "the IUT runs in real time; choose --fabric live or netem, or --interface");
    iut_close(iut);
    return NULL;
}

static bool open_iuts(struct session *session, struct iut_target *target, unsigned count,
                      GError **error)
{
    struct iut_target peer = {session->options.peer, .timeout = target->timeout};

    for (unsigned i = 0; i < count; i++) {
        bool is_peer = i > 0 && peer.command;

        if (!session->iuts[i])
            session->iuts[i] = open_iut(session, is_peer ? &peer : target, i, error);
        if (!session->iuts[i]) {
            g_prefix_error(error, "%s", is_peer ? "--peer: " : "");
            return false;
        }
    }
    return true;
}

static struct iut_target command_of(const struct session *session)
{
    struct iut_target command = session->options.target;

    command.plugin = NULL;
    return command;
}

static bool choose_profile(struct session *session, GError **error)
{
    const char *requested = session->options.profile;
    enum profile own = iut_identity(session->iuts[0])->profile;

    session->profile = requested ? (enum profile)text_index(requested, profile_names) : own;
    if (own == PROFILE_ROCE && session->options.network &&
        !session->options.network->cable.interface)
        return fail(error, "a RoCE device in real time is reached only by --interface");
    if (session->profile != PROFILE_SERVICE && session->options.network &&
        session->options.network->is_external)
        return fail(error, "--fabric own shows no packets, so it takes only --profile service");
    if ((session->profile == PROFILE_ROCE) != (own == PROFILE_ROCE))
        return fail(error, "the IUT is of the profile '%s', and cannot be tested as '%s'",
                    profile_names[own], requested);
    return session->profile >= own ||
           fail(error, "the IUT has packets of its own, so it takes only --profile service");
}

static bool check_peer(const struct session *session, GError **error)
{
    enum profile own = iut_identity(session->iuts[1])->profile;

    return ((own == PROFILE_ROCE) == (session->profile == PROFILE_ROCE) &&
            session->profile >= own) ||
           fail(error, "--peer: it is of the profile '%s', and cannot be tested as '%s'",
                profile_names[own], profile_names[session->profile]);
}

struct session *session_open(const struct session_options *options, GError **error)
{
    struct session *session = g_new0(struct session, 1);

    session->options = *options;
    session->max_instances = MAX_HOSTS;
    struct iut_target command = command_of(session);
    bool is_open = open_iuts(session, &command, 1, error) && choose_profile(session, error);

    if (is_open && !options->peer && session->profile != PROFILE_ROCE)
        session->options.peer = options->default_peer;
    unsigned count = session->options.peer ? 2 : 1;

    if (!is_open || !open_iuts(session, &command, count, error) ||
        (options->peer && !check_peer(session, error))) {
        session_close(session);
        return NULL;
    }
    session->options.target.needs_virtual_time = command.needs_virtual_time;
    session->identity = *iut_identity(session->iuts[0]);
    session->identity.name = g_strdup(session->identity.name);
    session->identity.why_preloaded = g_strdup(session->identity.why_preloaded);
    session->peer_name = options->peer ? g_strdup(iut_identity(session->iuts[1])->name) : NULL;
    session->shared_capabilities =
        session->identity.capabilities & iut_identity(session->iuts[count - 1])->capabilities;
    /* In real time a plugin runs by itself, so it is served by a process of its own. */
    if (options->network)
        session->options.target.plugin = NULL;
    else if (options->target.plugin)
        session_stop_instances(session);
    return session;
}

void session_close(struct session *session)
{
    session_stop_instances(session);
    g_free(session->identity.name);
    g_free(session->identity.why_preloaded);
    g_free(session->peer_name);
    g_free(session);
}

const struct session_options *session_options(const struct session *session)
{
    return &session->options;
}

const struct iut_identity *session_identity(const struct session *session)
{
    return &session->identity;
}

const char *session_peer_name(const struct session *session)
{
    return session->peer_name;
}

enum profile session_profile(const struct session *session)
{
    return session->profile;
}

uint64_t session_capabilities(const struct session *session)
{
    return session->shared_capabilities;
}

unsigned session_hangs(const struct session *session)
{
    return session->hangs;
}

static void keep_artifacts(const struct session_options *options, struct result *result,
                           const struct testbed *testbed)
{
    bool is_wanted = options->keep || result_is_problem(result);
    g_autoptr(GError) error = NULL;

    if (options->out && is_wanted && !artifacts_save(result, testbed, options->out, &error))
        result->save_error = result_text(error->message);
}

static unsigned instances_open(const struct session *session)
{
    unsigned count = 0;

    while (count < MAX_HOSTS && session->iuts[count])
        count++;
    return count;
}

static struct script *play_once(struct session *session, const struct test *test, bool widens_slack)
{
    const struct session_options *options = &session->options;
    struct testbed_options testbed_options = {
        .name = test->name,
        .seed = play_seed(options->seed + test->repetition, test->name),
        .keeps_journal = options->out && !test->is_scratch,
        .time_limit = test->is_unimpaired ? 0 : options->time_limit,
        .netem = test->is_unimpaired ? NULL : options->netem,
        .trace = test->is_unimpaired ? NULL : options->trace,
        .network = session->network,
        .widens_slack = widens_slack,
        .profile = session->profile,
        .extensions = options->extensions,
    };

    return play(test->scenario, session->iuts, &testbed_options);
}

/* A server may take only so many connections, and then refuse or ignore the next. */
static struct result *result_without_instance(struct session *session, const struct test *test,
                                              GError *cause)
{
    const char *command = session->options.target.command;
    bool is_served = !session->options.peer && command && socket_address_is_valid(command);

    if (session->iuts[0] && (cause->code == ERROR_UNSUPPORTED || is_served)) {
        session->max_instances = instances_open(session);
        cause->code = ERROR_UNSUPPORTED;
    } else {
        session->hangs += cause->code == ERROR_IUT_HUNG || !session->iuts[0];
        cause->code = ERROR_INPUT;
    }
    g_prefix_error(&cause, "cannot start another instance: ");
    return result_of_error(test, cause);
}

/* An IUT that has connected to the listener may never do so again. So if it has only refused a
 * request, it is reset instead of closed. */
static void recover_from_refusal(const struct iut_target *target, struct testbed *testbed)
{
    struct test_status *status = &testbed->status;

    if (target->listener && status->dead_host && status->error &&
        status->error->code == ERROR_INPUT) {
        status->dead_host = NULL;
        testbed_finish(testbed);
    }
}

static struct result *run_on(struct session *session, struct iut_target *target,
                             const struct test *test)
{
    const struct scenario *scenario = test->scenario;
    struct attempts attempts = {0};
    struct script *script = NULL;
    struct result *result = NULL;
    g_autoptr(GError) error = NULL;

    if (!open_iuts(session, target, scenario->has_network ? scenario->hosts : 1, &error))
        return result_without_instance(session, test, error);
    do {
        g_clear_pointer(&script, play_free);
        result_free(result);
        script = play_once(session, test, attempts_should_widen_slack(&attempts));
        result = result_of_play(test, script);
    } while (session->network && !attempts_conclude(&attempts, result, script->testbed));
    if (target->pulse)
        *target->pulse = ISOLATE_NO_TIMEOUT;
    if (!test->is_scratch)
        keep_artifacts(&session->options, result, script->testbed);
    recover_from_refusal(target, script->testbed);
    if (script->testbed->status.error && script->testbed->status.error->code == ERROR_IUT_HUNG)
        session->hangs++;
    if (script->testbed->status.dead_host)
        session_stop_instances(session);
    play_free(script);
    return result;
}

static json_t *run_in_child(void *context, volatile uint64_t *pulse)
{
    const struct job *job = context;
    struct iut_target target = job->session->options.target;

    target.pulse = pulse;
    struct result *result = run_on(job->session, &target, job->test);

    *pulse = 0;
    session_stop_instances(job->session);
    return result_into_json(result);
}

/* A plugin that crashes leaves no transcript. The test is then run again with the plugin in its own
 * process behind the JSON transport, which can tell at which request it crashed. */
static struct result *run_plugin(struct session *session, const struct test *test)
{
    struct job job = {session, test};
    struct iut_target command = command_of(session);
    g_autoptr(GError) error = NULL;
    json_t *json = isolate(run_in_child, &job, command.timeout, &error);

    if (json)
        return result_from_json(json);
    unsigned hangs = session->hangs + (error->code == ERROR_IUT_HUNG);
    struct result *result = run_on(session, &command, test);

    session_stop_instances(session);
    session->hangs = hangs;
    if (result->verdict == VERDICT_FAIL)
        return result;
    result_free(result);
    return result_of_error(test, error);
}

static bool uses(const struct scenario *scenario, enum verb verb)
{
    for (guint i = 0; i < scenario->statements->len; i++) {
        if (AT(scenario->statements, struct statement, i)->verb == verb)
            return true;
    }
    return false;
}

static bool real_network_supports(const struct session_options *options,
                                  const struct scenario *scenario, GError **error)
{
    bool has_trace = uses(scenario, DO_TRACE) || (options->trace && scenario->has_network);

    if (scenario->addresses->len > 0)
        return fail_as(error, ERROR_UNSUPPORTED,
                       "in real time the hosts' addresses cannot be chosen");
    if (options->network->is_netem && has_trace)
        return fail_as(error, ERROR_UNSUPPORTED,
                       "netem cannot follow a trace; the fabric 'live' can");
    if (options->network->is_netem && scenario->topology)
        return fail_as(error, ERROR_UNSUPPORTED,
                       "netem cannot build a topology; the fabric 'live' can");
    if (options->network->is_external &&
        (has_trace || scenario->topology || options->netem || uses(scenario, DO_NETEM) ||
         uses(scenario, DO_PATH_MTU) || scenario->ipv6 || scenario->mtu != USUAL_MTU))
        return fail_as(error, ERROR_UNSUPPORTED, "it needs control of the network");
    return true;
}

static bool is_within_limits(const struct session *session, const struct scenario *scenario,
                             GError **error)
{
    const uint64_t srd_only =
        SRDLAB_CAN_WRITE | SRDLAB_CAN_READ | SRDLAB_CAN_UD | SRDLAB_CAN_STARVE | SRDLAB_CAN_ECN;

    if ((session->profile == PROFILE_ROCE) != (scenario->protocol->profile == PROFILE_ROCE))
        return fail_as(error, ERROR_UNSUPPORTED, "the scenario is for the profile '%s'",
                       profile_names[scenario->protocol->profile]);
    if (session->profile == PROFILE_SERVICE &&
        (!scenario->has_network || scenario->capabilities & srd_only))
        return fail_as(error, ERROR_UNSUPPORTED,
                       "the service profile has only 'hosts' and messages");
    if (scenario->ipv6 && session->identity.ipv4_only)
        return fail_as(error, ERROR_UNSUPPORTED, "the IUT has no IPv6");
    return !scenario->has_network || scenario->hosts - 1 <= session->identity.max_peers ||
           fail_as(error, ERROR_UNSUPPORTED, "it needs %u peers for one host", scenario->hosts - 1);
}

static bool can_run(const struct session *session, const struct test *test, GError **error)
{
    uint64_t declared =
        test->scenario->has_network ? session->shared_capabilities : session->identity.capabilities;
    uint64_t missing = test->scenario->capabilities & ~declared;
    g_autoptr(GString) names = g_string_new(NULL);

    for (unsigned bit = 0; protocol_capability_names[bit]; bit++) {
        if (missing >> bit & 1)
            g_string_append_printf(names, " %s", protocol_capability_names[bit]);
    }
    if (missing)
        return fail_as(error, ERROR_UNSUPPORTED, "the %s does not declare:%s",
                       missing & session->identity.capabilities ? "peer" : "IUT", names->str);
    if (session->options.network &&
        !real_network_supports(&session->options, test->scenario, error))
        return false;
    if (test->scenario->has_network && test->scenario->hosts > session->max_instances)
        return fail_as(error, ERROR_UNSUPPORTED, "it needs %u instances of the IUT",
                       test->scenario->hosts);
    return session->hangs < MAX_HANGS ||
           fail(error, SESSION_NOT_RUN ", since the IUT hung or did not start %d times", MAX_HANGS);
}

struct result *session_run(struct session *session, const struct test *test)
{
    g_autoptr(GError) error = NULL;

    if (!is_within_limits(session, test->scenario, &error) || !can_run(session, test, &error))
        return result_of_error(test, error);
    if (test->sweep)
        return generated_run_sweep(session, test);
    if (session->options.target.plugin)
        return run_plugin(session, test);
    return run_on(session, &session->options.target, test);
}

/* It tries several times, because the first is spent on learning a MAC address and a new link may
 * lose its first packets. */
bool session_check_link(struct session *session, char **warning, GError **error)
{
    static const char *const no_folders[] = {NULL};
    const struct protocol *protocol = protocol_of(session->identity.profile);
    struct test test = {"link",
                        .scenario = scenario_parse("link", protocol->probe, no_folders, NULL)};
    g_autoptr(GError) cause = NULL;
    bool has_replied = false;

    for (unsigned i = 0; i < LINK_TRIES && !has_replied && !cause; i++) {
        struct script *script = play_once(session, &test, true);
        struct testbed *testbed = script->testbed;

        has_replied = testbed->recorder->outputs > 0;
        if (testbed->hosts[HOST_IUT].starts == 0 || testbed->status.dead_host)
            cause = g_steal_pointer(&testbed->status.error);
        if (has_replied)
            *warning = real_time_check_timers(session->options.network->slack,
                                              &testbed->hosts[HOST_IUT].timers);
        play_free(script);
    }
    scenario_free(test.scenario);
    if (cause)
        return fail(error, "%s", cause->message);
    if (session->network->cable && !cable_knows_the_iut(session->network->cable))
        return fail(
            error, "nobody on %s answers for --iut-address; check it and --vlan, or give --iut-mac",
            session->options.network->cable.interface);
    return has_replied || fail(error,
                               "no packet comes back from the IUT, not even %s; "
                               "check its address, the link and any firewall",
                               protocol->probe_answer);
}
