/* The device's two ways to access a client's memory. Each client is a child process, since a
 * seccomp filter cannot be removed. */
#include "app.h"
#include "confine.h"
#include "connection.h"

#include <stdio.h>
#include <sys/prctl.h>

static void in_a_child(void (*test)(void))
{
    pid_t child = process_fork();

    if (child == 0) {
        test();
        _exit(0);
    }
    OK(process_wait(child));
}

static void use_both_directions(struct app *app)
{
    app_exchange(app, app);
    memset(app_buffer(app, 0), 'r', APP_BUFFER_SIZE);
    struct srd_sge sge = app_sge(app, 3);
    struct srd_send_wr wr = app_wr(app, SRD_OP_READ, 0, &sge);

    OK(srd_post_send(app->qp, &wr));
    OK(app_next(app->cq).status);
    HOLDS(is_filled(app_buffer(app, 3), APP_BUFFER_SIZE, 'r'));
}

static struct fixture fixture;

static void as_an_ordinary_user(void)
{
    if (geteuid() == 0)
        fixture_become_nobody();
}

static void as_under_yama(void)
{
    as_an_ordinary_user();
    confine_deny_process_vm();
}

static void attach_and_work(void)
{
    as_an_ordinary_user();
    use_both_directions(app_open(&fixture));
}

Test(memory, an_ordinary_user_needs_no_ptrace_permission)
{
    fixture = fixture_start(as_under_yama);
    in_a_child(attach_and_work);
    fixture_stop(&fixture);
}

static void work_without_proc(void)
{
    confine_deny_proc_mem();
    attach_and_work();
}

/* With a ptrace_scope above 1, Yama denies process_vm_readv to every ordinary user. */
static void need_process_vm(void)
{
    FILE *scope = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
    bool is_strict = scope && fgetc(scope) > '1';

    if (scope)
        OK(fclose(scope));
    if (is_strict)
        not_tested("process_vm_readv, which Yama denies here");
}

Test(memory, without_proc_it_falls_back_to_process_vm)
{
    need_process_vm();
    fixture = fixture_start(as_an_ordinary_user);
    in_a_child(work_without_proc);
    fixture_stop(&fixture);
}

static void be_refused(void)
{
    struct srd_device *device = NULL;

    EQUAL(srd_client_attach(fixture.socket, &device), EPERM);
    HOLDS(!device && strstr(srd_client_error_text(EPERM), "/proc/self/mem"));
}

static void be_refused_without_proc(void)
{
    as_an_ordinary_user();
    confine_deny_proc_mem();
    be_refused();
}

Test(memory, with_both_ways_denied_the_cause_is_named)
{
    fixture = fixture_start(as_under_yama);
    struct resources unused = fixture_resources(&fixture);

    in_a_child(be_refused_without_proc);
    fixture_await_resources(&fixture, unused);
    fixture_stop(&fixture);
}

static void be_refused_undumpable(void)
{
    as_an_ordinary_user();
    OK(prctl(PR_SET_DUMPABLE, 0));
    be_refused();
}

Test(memory, a_process_that_is_not_dumpable_is_told_so)
{
    fixture = fixture_start(as_an_ordinary_user);
    in_a_child(be_refused_undumpable);
    fixture_stop(&fixture);
}

/* After an exec, the same pid has other memory. Zeroing the client's probe has the same effect. */
static void pretend_to_exec(void)
{
    as_an_ordinary_user();
    struct app *sender = app_open(&fixture);

    confine_deny_proc_mem();
    struct app *app = app_open(&fixture);

    app_join(sender, app);
    app_exchange(sender, app);
    memset(app->device, 0, sizeof *app->device);
    memset(sender->memory, 'w', APP_BUFFER_SIZE);
    OK(app_post(sender, SRD_OP_WRITE, 0));
    EQUAL(app_next(sender->cq).status, SRD_BAD_RKEY);
    HOLDS(is_filled(app->memory, APP_BUFFER_SIZE, 0));
}

Test(memory, process_vm_spares_another_program_with_the_same_pid)
{
    need_process_vm();
    fixture = fixture_start(as_an_ordinary_user);
    in_a_child(pretend_to_exec);
    fixture_stop(&fixture);
}
