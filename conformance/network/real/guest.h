/* Runs a command in User-Mode Linux, a kernel that is an ordinary process and has netem.
 *
 * The guest sees this machine's files, and none of its network. srdlab itself is its init. It takes
 * the command from a console, and sends the output and the exit status back over it, so there is no
 * file to clean up. The command gets no input. */
#ifndef REAL_GUEST_H
#define REAL_GUEST_H

#include "common/error.h"

/* Gives the command's exit status. After an error that is 2. */
int guest_run(char *const *command, GError **error);

/* Runs srdlab itself in the guest, with those arguments. */
int guest_run_srdlab(char *const *words, GError **error);

/* These three are for the srdlab that runs inside the guest. */
bool guest_is_init(void);
_Noreturn void guest_init(void);
bool guest_is_inside(void);

/* Returns, for example, "Linux 6.1.0" or "User-Mode Linux 6.1.0". */
char *guest_describe_kernel(void);

/* Each of our lines on the console is this mark, a letter and hexadecimal digits. The mark tells
 * them from the kernel's own messages. */
#define GUEST_MARK "srdlab-guest:"
enum guest_line {
    GUEST_READY = 'r',
    GUEST_OUTPUT = 'o',
    GUEST_ERRORS = 'e',
    GUEST_STATUS = 's',
};

#define GUEST_VARIABLE "SRDLAB_GUEST"

#endif
