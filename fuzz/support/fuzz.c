#include "support/fuzz.h"

#include "protocols/requirements/requirements.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

void fuzz_found(const char *cause, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_printerr("FINDING %s: %s\n", cause, g_strdup_vprintf(format, arguments));
    va_end(arguments);
    abort();
}

void fuzz_check_outcome(bool succeeded, GError **error)
{
    FUZZ_CHECK(succeeded == (*error == NULL), "error-and-result-disagree");
    FUZZ_CHECK(succeeded || *(*error)->message, "error-without-a-cause");
    g_clear_error(error);
}

char *fuzz_file(const uint8_t *data, size_t size)
{
    static char path[32];
    static int file = -1;

    if (file < 0) {
        file = memfd_create("input", MFD_CLOEXEC);
        (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != (ssize_t)size)
        g_error("cannot put the input in a file");
    return path;
}

__attribute__((weak)) void fuzz_prepare(void)
{
}

/* AFL++ 4.04 leaves the stopped child of its cmplog fork server behind, so make that child die with
 * its parent. The child's own children end by other means. */
static void end_with_the_fork_server(void)
{
    static bool is_its_child;

    if (!is_its_child)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    is_its_child = true;
}

/* Does all one-time set-up, which would otherwise make the first input's coverage differ. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    requirements_all();
    requirements_of_roce();
    fuzz_file(NULL, 0);
    fuzz_prepare();
    if (getenv("__AFL_SHM_ID"))
        pthread_atfork(NULL, NULL, end_with_the_fork_server);
    return 0;
}
