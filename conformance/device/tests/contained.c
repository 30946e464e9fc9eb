/* Runs a command without the system calls that a default container denies. */
#include "confine.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 2)
        return EXIT_FAILURE;
    confine_deny_namespaces();
    confine_deny_process_vm();
    execvp(argv[1], argv + 1);
    perror(argv[1]);
    return EXIT_FAILURE;
}
