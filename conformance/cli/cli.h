/* The srdlab command: options in, library calls, an exit status out. */
#ifndef CLI_H
#define CLI_H

#include "common/error.h"

/* Each takes the words from its own name on, and gives the exit status. If that is for want of a
 * verdict, there may be an error to print. */
typedef int command_fn(char ***words, GError **error);
command_fn command_run;
command_fn command_explore;
command_fn command_check;
command_fn command_audit;
command_fn command_replay;
command_fn command_trace;
command_fn command_bench;
command_fn command_devices;
command_fn command_exec;
command_fn command_control;
command_fn command_guest;
command_fn command_merge;
command_fn command_list;
command_fn command_serve;

/* Takes the options out of `words`. `entries` is a list of tables that ends with NULL. */
bool cli_parse(char ***words, const char *arguments, const char *summary,
               const GOptionEntry *const *entries, GError **error);

/* Frees the values that cli_parse stored through a table. */
void cli_clear(const GOptionEntry *entries);

/* The command that is left in the words, or NULL. */
char **cli_command_in(char **words, GError **error);

/* Each sentence is one printable line. */
void cli_warn(const char *sentence);
void cli_warn_all(const GPtrArray *sentences);

#endif
