/* The grammar of the scenario mutator. "|" separates a rule's alternatives, and "<name>" stands for
 * another rule. "$kind" is a name of that kind that an earlier line bound with "as", and is the
 * same throughout a step. "$host" is any host. Tokens, PSNs, keys and CRCs follow from those names,
 * so they are valid unless an argument overrides them. */
#ifndef FUZZ_RULES_H
#define FUZZ_RULES_H

struct rule {
    const char *name;
    const char *alternatives;
};

struct kind {
    const char *name;
    /* The beginnings of the lines that bind a name of this kind, separated by "|". */
    const char *binding_statements;
    const char
        /* Steps to insert if no line binds such a name. Their last word is the name. */
        *prerequisite;
};

/* Both lists end with a NULL name. */
struct grammar {
    const struct rule *rules;
    const struct kind *kinds;
};

extern const struct grammar srd_grammar;
extern const struct grammar roce_grammar;

#endif
