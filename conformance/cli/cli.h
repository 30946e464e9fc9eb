/* The srdlab command: options in, library calls, an exit status out. */
#ifndef CLI_H
#define CLI_H

#include "common/error.h"

/* A command takes the words from its own name on, and returns the exit status. With NO_VERDICT it
 * may set an error, which main prints. */
typedef int command_fn(char ***words, GError **error);
command_fn command_run;
command_fn command_explore;
command_fn command_fuzz;
command_fn command_check;
command_fn command_init;
command_fn command_audit;
command_fn command_replay;
command_fn command_trace;
command_fn command_bench;
command_fn command_devices;
command_fn command_exec;
command_fn command_control;
command_fn command_guest;
command_fn command_merge;
command_fn command_diff;
command_fn command_list;
command_fn command_serve;

/* Takes the options out of `words`. `entries` is a list of tables that ends with NULL. */
bool cli_parse(char ***words, const char *arguments, const char *summary,
               const GOptionEntry *const *entries, GError **error);

/* Frees the values that cli_parse stored through a table. */
void cli_clear(const GOptionEntry *entries);

/* The command line that remains after the options; NULL and an error if there is none. */
char **cli_command_in(char **words, GError **error);

/* These print warnings on standard error. Each sentence has to be one printable line. */
void cli_warn(const char *sentence);
void cli_warn_all(const GPtrArray *sentences);

/* The program's arguments, as it got them. */
void cli_remember_words(char *const *words);
char *const *cli_words(void);

#endif
