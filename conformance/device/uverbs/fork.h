/* Keeps a forked child from harming its parent through the contexts that it has inherited. */
#ifndef UVERBS_FORK_H
#define UVERBS_FORK_H

/* Applies to every fork from now on. */
void fork_protect_contexts(void);

#endif
