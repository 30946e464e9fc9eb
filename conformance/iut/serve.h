/* Puts a plugin behind the JSON Lines transport, so that one adapter serves both. */
#ifndef IUT_SERVE_H
#define IUT_SERVE_H

#include <srdlab/iut.h>

/* Answers standard input on standard output until the input ends, and gives an exit status. What
 * the plugin itself prints goes to standard error. */
int serve(const struct srdlab_plugin *plugin);

/* The same, and calls `work` before each request, with the descriptor that was standard output. */
int serve_with_work(const struct srdlab_plugin *plugin, void (*work)(int replies));

/* The whole of such a program's main. */
int serve_as_program(const struct srdlab_plugin *plugin, int argc, char **argv);

#endif
