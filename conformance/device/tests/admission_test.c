/* Who may attach, and what the others are told. */
#include "abi.h"
#include "app.h"

#include <sys/resource.h>

enum {
    MOST_CLIENTS = 256,
    FEW_DESCRIPTORS = 32,
};

/* Past the library, which has checks of its own. */
static int error_for(const struct rig *rig, struct abi_request request, size_t size)
{
    int connection = rig_connect(rig);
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
    struct rig rig = rig_start(rig_become_nobody);
    struct sockaddr_un name;
    int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);

    EQUAL(error_for(&rig, hello, sizeof hello), EACCES);
    EQUAL(srd_client_attach(rig.socket, &device), EACCES);
    rig_stop(&rig);
    /* It never answers, so the refusal is the library's own. */
    OK(bind(listener, (struct sockaddr *)&name, abi_socket_name(rig.socket, &name)));
    OK(listen(listener, 1));
    pid_t child = process_fork();

    if (child == 0) {
        rig_become_nobody();
        _exit(srd_client_attach(rig.socket, &device) != EACCES);
    }
    OK(process_wait(child));
}

Test(admission, another_version_and_a_missing_hello_are_named)
{
    struct rig rig = rig_start(NULL);
    struct abi_request request = {ABI_HELLO, .value = ABI_VERSION + 1};

    EQUAL(error_for(&rig, request, sizeof request), EPROTO);
    EQUAL(error_for(&rig, request, sizeof request - 1), EPROTO);
    request.op = ABI_CREATE_PD;
    EQUAL(error_for(&rig, request, sizeof request), EPROTO);
    rig_stop(&rig);
}

static void crowd(const struct rig *rig, int count)
{
    struct app *app = app_open(rig);
    struct holdings before = rig_holdings(rig);
    struct srd_device *device;
    int silent[MOST_CLIENTS];

    for (int i = 0; i < count; i++)
        silent[i] = rig_connect(rig);
    EQUAL(srd_client_attach(rig->socket, &device), EUSERS);
    AWAIT(process_sleeps(rig->pid));
    app_exchange(app, app);
    for (int i = 0; i < count; i++)
        close(silent[i]);
    rig_await_holdings(rig, before);
    app_close(app_open(rig));
    app_close(app);
    rig_stop(rig);
}

Test(admission, one_client_too_many_is_told_so)
{
    struct rig rig = rig_start(NULL);

    crowd(&rig, MOST_CLIENTS - 1);
}

static void allow_few_descriptors(void)
{
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){FEW_DESCRIPTORS, FEW_DESCRIPTORS}));
}

Test(admission, a_device_without_descriptors_says_so_and_goes_on)
{
    struct rig rig = rig_start(allow_few_descriptors);

    crowd(&rig, FEW_DESCRIPTORS);
}
