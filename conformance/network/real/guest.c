/* Boots the guest and talks to it. init.c is the other end. */
#include "guest.h"

#include "common/process_tree.h"
#include "common/program.h"
#include "common/text.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    FAILED = 2,
    BOOT_SECONDS = 60,
    LOG_TAIL_SIZE = 1500,
};

struct console {
    struct process_tree process;
    GString *request;
    GString *incoming;
    GString *log; /* the end of the kernel's output */
    bool is_ready;
    int status; /* -1 until it comes */
};

bool guest_is_inside(void)
{
    return g_getenv(GUEST_VARIABLE) != NULL;
}

char *guest_describe_kernel(void)
{
    struct utsname name;

    uname(&name);
    return g_strdup_printf("%s %s", guest_is_inside() ? "User-Mode Linux" : name.sysname,
                           name.release);
}

static void append_words(GString *request, char *const *words)
{
    for (; *words; words++) {
        g_autofree char *hex = text_hex((const uint8_t *)*words, strlen(*words));

        g_string_append_printf(request, "%s,", hex);
    }
    g_string_append_c(request, ';');
}

/* A request is one line with the working folder, the environment and the command. */
static GString *encode_request(char *const *command)
{
    g_autofree char *folder = g_get_current_dir();
    GString *request = g_string_new(NULL);

    append_words(request, (char *[]){folder, NULL});
    append_words(request, environ);
    append_words(request, command);
    return g_string_append_c(request, '\n');
}

/* The guest's memory is an unnamed file in TMPDIR, because /dev/shm may be small. uml_dir=/dev/null
 * keeps it from making a folder for a pid file. */
static char *boot_command(GError **error)
{
    const char *given = g_getenv("SRDLAB_UML");
    g_autofree char *kernel = g_find_program_in_path(given ? given : "linux.uml");
    g_autofree char *self = program_beside("srdlab");

    if (!kernel) {
        fail(error,
             "this kernel has no netem for you, and there is no '%s' to boot in its place; "
             "install the package user-mode-linux, or use --fabric live",
             given ? given : "linux.uml");
        return NULL;
    }
    if (strchr(self, '"')) {
        fail(error, "a kernel's command line cannot name %s", self);
        return NULL;
    }
    g_autofree char *program = g_shell_quote(kernel);
    g_autofree char *init = g_strdup_printf("init=\"%s\"", self);
    g_autofree char *quoted = g_shell_quote(init);

    return g_strdup_printf(
        "TMPDIR=${TMPDIR:-/tmp} exec %s mem=1G rootfstype=hostfs rw quiet "
        "uml_dir=/dev/null con=null con0=null,fd:2 con1=fd:0,fd:1 " GUEST_VARIABLE "=1 %s",
        program, quoted);
}

static void take_line(struct console *console, const char *line, size_t length)
{
    const char *mark = memmem(line, length, GUEST_MARK, strlen(GUEST_MARK));
    const char *kind = mark ? mark + strlen(GUEST_MARK) : NULL;
    g_autoptr(GBytes) bytes = kind && kind < line + length
                                  ? text_unhex(kind + 1, (size_t)(line + length - kind - 1))
                                  : NULL;

    if (!bytes) {
        g_string_append_len(console->log, line, (gssize)length + 1);
        return;
    }
    size_t size;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    FILE *stream = *kind == GUEST_OUTPUT ? stdout : stderr;

    console->is_ready |= *kind == GUEST_READY;
    if (*kind == GUEST_STATUS && size == 1)
        console->status = *data;
    else if (size > 0 && fwrite(data, 1, size, stream) == size)
        (void)fflush(stream);
}

/* Returns false at the end of the input. */
static bool read_into(GString *text, int descriptor)
{
    char block[BUFSIZ];
    ssize_t size = read(descriptor, block, sizeof block);

    g_string_append_len(text, block, MAX(size, 0));
    return size > 0;
}

/* Returns false once no more output will come. */
static bool service_console(struct console *console)
{
    struct pollfd watch[] = {
        {console->process.output, POLLIN, 0},
        {console->process.errors, POLLIN, 0},
        {console->is_ready && console->request->len > 0 ? console->process.input : -1, POLLOUT, 0},
        {console->process.control, POLLIN, 0},
    };
    const char *end;

    if (poll(watch, G_N_ELEMENTS(watch), console->is_ready ? -1 : BOOT_SECONDS * 1000) == 0)
        return false;
    if (watch[2].revents) {
        ssize_t written =
            write(watch[2].fd, console->request->str, MIN(console->request->len, PIPE_BUF));

        g_string_erase(console->request, 0, written < 0 ? -1 : written);
    }
    bool has_read = watch[1].revents && read_into(console->log, watch[1].fd);

    has_read |= watch[0].revents && read_into(console->incoming, watch[0].fd);
    while ((end = memchr(console->incoming->str, '\n', console->incoming->len))) {
        take_line(console, console->incoming->str, (size_t)(end - console->incoming->str));
        g_string_erase(console->incoming, 0, end + 1 - console->incoming->str);
    }
    if (console->log->len > LOG_TAIL_SIZE)
        g_string_erase(console->log, 0, (gssize)(console->log->len - LOG_TAIL_SIZE));
    return has_read || !(watch[0].revents || watch[3].revents);
}

int guest_run(char *const *command, GError **error)
{
    g_autofree char *boot = boot_command(error);
    g_autoptr(GString) request = encode_request(command);
    g_autoptr(GString) incoming = g_string_new(NULL);
    g_autoptr(GString) log = g_string_new(NULL);
    struct console console = {.request = request, .incoming = incoming, .log = log, .status = -1};

    (void)signal(SIGPIPE, SIG_IGN);
    if (!boot || !process_tree_start(boot, &console.process, error))
        return FAILED;
    while (console.status < 0 && service_console(&console))
        continue;
    process_tree_stop(&console.process);
    if (console.status >= 0)
        return console.status;
    g_string_replace(log, "\r", "", 0);
    fail(error, "User-Mode Linux %s; its output ends with:\n%s",
         console.is_ready ? "ended before the command did"
                          : "did not boot (does ptrace work here?)",
         g_strstrip(log->str));
    return FAILED;
}

int guest_run_srdlab(char *const *words, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *self = program_beside("srdlab");

    if (g_strv_contains((const char *const *)words, "-")) {
        fail(error, "this kernel has no netem, and the guest that has cannot read standard input");
        return FAILED;
    }
    g_strv_builder_add(builder, self);
    for (; *words; words++)
        g_strv_builder_add(builder, *words);
    g_auto(GStrv) command = g_strv_builder_end(builder);

    return guest_run(command, error);
}
