/* The options of the commands that test an IUT: run, explore, replay and check. */
#ifndef CLI_RUN_OPTIONS_H
#define CLI_RUN_OPTIONS_H

#include "cli.h"

#include <stdint.h>

enum option_use {
    OPTION_AGAIN = 1,    /* it affects results, so the command that repeats a test has it too */
    OPTION_RUN_ONLY = 2, /* the other commands do not take it */
};

/* Each row gives a field of struct run_options, its line in --help and its place in the command
 * that repeats a test: M(C type, field, long name, short name, enum option_use, value, help). */
#define RUN_OPTIONS(M)                                                                         \
    M(char *, iut, "iut", 0, OPTION_AGAIN, "CMD",                                              \
      "The adapter: a shell command, unix:PATH or tcp:HOST:PORT (default: the reference, the " \
      "emulated device, or Soft-RoCE)")                                                        \
    M(char *, plugin, "plugin", 0, OPTION_AGAIN, "FILE", "The adapter as a C plugin")          \
    M(char *, listen, "iut-listen", 0, OPTION_AGAIN, "SOCKET",                                 \
      "Wait for the adapter to connect to unix:PATH or tcp:HOST:PORT")                         \
    M(char *, peer, "peer", 0, OPTION_AGAIN, "CMD",                                            \
      "Another adapter, for all but the first host of a network")                              \
    M(char *, profile, "profile", 0, OPTION_AGAIN, "wire|service|roce",                        \
      "SRD's packets, only the service, or RoCE (default: as it declares)")                    \
    M(char *, subset, "subset", 0, OPTION_AGAIN, "send",                                       \
      "Leave out RDMA and UD, whatever the IUT declares")                                      \
    M(char *, extensions, "extensions", 0, OPTION_AGAIN, "ecn",                                \
      "Ask the IUT to turn these on in every test")                                            \
    M(char *, timeout, "iut-timeout", 0, OPTION_AGAIN, "TIME",                                 \
      "Real time allowed for one reply (default: 10s)")                                        \
    M(char *, time_limit, "max-virtual-time", 0, OPTION_AGAIN, "TIME",                         \
      "A test that needs more is unsupported")                                                 \
    M(char *, deviations, "deviations", 0, 0, "FILE", "Failures that are known and expected")  \
    M(char *, jobs, "jobs", 'j', 0, "N",                                                       \
      "Tests to run at once (default: 1; 4 for the emulated device)")                          \
    M(char *, seed, "seed", 0, 0, "N", "The same seed gives the same run (default: 1)")        \
    M(char *, out, "out", 0, 0, "DIR",                                                         \
      "Write reports here, and a transcript and capture of each failure")                      \
    M(gboolean, keep, "keep", 0, 0, NULL, "With --out: of every test")                         \
    M(gboolean, verbose, "verbose", 'v', 0, NULL, "Show passed and unsupported tests too")     \
    M(char *, fabric, "fabric", 0, OPTION_AGAIN, "sim|live|netem|own",                         \
      "Virtual time (default), loopback, the kernel's netem, or the IUTs' own network")        \
    M(char *, slack, "slack", 0, OPTION_AGAIN, "TIME",                                         \
      "In real time: how late the runner may be (default: measured)")                          \
    M(char *, interface, "interface", 0, OPTION_AGAIN, "NAME",                                 \
      "The IUT is at the other end of this link")                                              \
    M(char *, iut_address, "iut-address", 0, OPTION_AGAIN, "IP", "Its IP address there")       \
    M(char **, addresses, "address", 0, OPTION_AGAIN, "IP,IP...",                              \
      "A free one for the runner; at least two, and six for every test")                       \
    M(char *, iut_mac, "iut-mac", 0, OPTION_AGAIN, "MAC",                                      \
      "Its MAC address (default: ask by ARP or ND)")                                           \
    M(char *, vlan, "vlan", 0, OPTION_AGAIN, "N", "Tag the frames")                            \
    M(char **, filters, "filter", 0, OPTION_RUN_ONLY, "GLOB",                                  \
      "Only the tests, or groups, that match; may be repeated")                                \
    M(char **, exclusions, "exclude", 0, OPTION_RUN_ONLY, "GLOB",                              \
      "Not the tests, or groups, that match; may be repeated")                                 \
    M(gboolean, quick, "quick", 0, OPTION_RUN_ONLY, NULL,                                      \
      "Leave out the sweeps (the default in real time)")                                       \
    M(gboolean, full, "full", 0, OPTION_RUN_ONLY, NULL,                                        \
      "Run the sweeps too (the default in virtual time)")                                      \
    M(char *, seeds_text, "seeds", 0, OPTION_RUN_ONLY, "N",                                    \
      "Run each test with N seeds, counting from --seed")                                      \
    M(char *, shard_text, "shard", 0, OPTION_RUN_ONLY, "I/N",                                  \
      "Only the I-th of N equal parts, from 1")                                                \
    M(char *, netem, "netem", 0, OPTION_RUN_ONLY | OPTION_AGAIN, "'SPEC'",                     \
      "Run the network tests with this impairment added")                                      \
    M(char *, trace, "trace", 0, OPTION_RUN_ONLY | OPTION_AGAIN, "FILE",                       \
      "The same with a trace, capture, ping log or CSV file")                                  \
    M(gboolean, fail_fast, "fail-fast", 0, OPTION_RUN_ONLY, NULL,                              \
      "Stop at the first test that fails")

#define OPTION_FIELD(type, field, ...) type field;

struct run_options {
    RUN_OPTIONS(OPTION_FIELD) /* as given, or NULL */
    uint64_t shard;           /* from 1 to `shards`; both are 0 for all tests */
    uint64_t shards;
    uint64_t seeds;    /* 0 is the same as 1 */
    bool is_in_guest;  /* see soft_roce.h */
    const char *depth; /* "quick" or "full" for a run of the shipped suite, and otherwise NULL */
};

/* The table for cli_parse, without the options that have any of the uses in `excluded`. Release the
 * values with cli_clear, and then the table with g_free. */
GOptionEntry *run_options_entries(struct run_options *options, unsigned excluded);

/* Appends the options with OPTION_AGAIN to a command line. */
void run_options_describe(const struct run_options *options, GString *line);

#endif
