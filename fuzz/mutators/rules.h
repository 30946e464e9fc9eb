/* The grammar itself. "|" parts a rule's alternatives, and "<name>" stands for another rule.
 * "$kind" is a name of that kind from an earlier line, the same throughout a step, and "$host" any
 * host. Tokens, PSNs, keys and CRCs follow from those names, so they are right unless a value says
 * otherwise. */
#ifndef FUZZ_RULES_H
#define FUZZ_RULES_H

struct rule {
    const char *name;
    const char *alternatives;
};

struct kind {
    const char *name;
    const char *binders; /* how the lines begin that bind one, with "|" */
    const char *maker;   /* steps that bind one, for where there is none; its name comes last */
};

/* Both end with a NULL name. */
extern const struct rule rules[];
extern const struct kind kinds[];

#endif
