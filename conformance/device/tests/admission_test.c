/* Who may attach, and what the others are told. */
#include "app.h"
#include "device/abi/abi.h"

#include <sys/resource.h>

enum {
    MAX_CLIENTS = 256,
    FEW_DESCRIPTORS = 32,
};

/* Sends the request on a raw connection, since the library would refuse it first. */
static int error_for(const struct fixture *fixture, struct abi_request request, size_t size)
{
    int connection = fixture_connect(fixture);
    struct abi_reply reply;
    int descriptor;

    abi_send_message(connection, &request, size, -1, 0);
    int error = abi_receive_message(connection, &reply, sizeof reply, &descriptor, 0);

    if (error == ECONNRESET)
        error = abi_receive_message(connection, &reply, sizeof reply, &descriptor, 0);
    OK(error);
    EQUAL(descriptor, -1);
    close(connection);
    return reply.error;
}

Test(admission, each_side_refuses_another_user)
{
    const struct abi_request hello = {ABI_HELLO, .value = ABI_VERSION};
    struct srd_device *device;

    if (geteuid() != 0)
        not_tested("that another user cannot attach, since only root can be two users");
    struct fixture fixture = fixture_start(fixture_become_nobody);
    struct sockaddr_un name;
    int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);

    EQUAL(error_for(&fixture, hello, sizeof hello), EACCES);
    EQUAL(srd_client_attach(fixture.socket, &device), EACCES);
    fixture_stop(&fixture);
    /* This listener never answers, so the refusal must be the library's own. */
    OK(bind(listener, (struct sockaddr *)&name, abi_socket_name(fixture.socket, &name)));
    OK(listen(listener, 1));
    pid_t child = process_fork();

    if (child == 0) {
        fixture_become_nobody();
        _exit(srd_client_attach(fixture.socket, &device) != EACCES);
    }
    OK(process_wait(child));
}

Test(admission, another_version_and_a_missing_hello_are_named)
{
    struct fixture fixture = fixture_start(NULL);
    struct abi_request request = {ABI_HELLO, .value = ABI_VERSION + 1};

    EQUAL(error_for(&fixture, request, sizeof request), EPROTO);
    EQUAL(error_for(&fixture, request, sizeof request - 1), EPROTO);
    request.op = ABI_CREATE_PD;
    EQUAL(error_for(&fixture, request, sizeof request), EPROTO);
    fixture_stop(&fixture);
}

static void exceed_client_limit(const struct fixture *fixture, int count)
{
    struct app *app = app_open(fixture);
    struct resources before = fixture_resources(fixture);
    struct srd_device *device;
    int silent[MAX_CLIENTS];

    for (int i = 0; i < count; i++)
        silent[i] = fixture_connect(fixture);
    EQUAL(srd_client_attach(fixture->socket, &device), EUSERS);
    AWAIT(process_sleeps(fixture->pid));
    app_exchange(app, app);
    for (int i = 0; i < count; i++)
        close(silent[i]);
    fixture_await_resources(fixture, before);
    app_close(app_open(fixture));
    app_close(app);
    fixture_stop(fixture);
}

Test(admission, one_client_too_many_is_told_so)
{
    struct fixture fixture = fixture_start(NULL);

    exceed_client_limit(&fixture, MAX_CLIENTS - 1);
}

static void allow_few_descriptors(void)
{
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){FEW_DESCRIPTORS, FEW_DESCRIPTORS}));
}

Test(admission, a_device_without_descriptors_says_so_and_goes_on)
{
    struct fixture fixture = fixture_start(allow_few_descriptors);

    exceed_client_limit(&fixture, FEW_DESCRIPTORS);
}
