/* Intrusive circular doubly linked lists, as in the Linux kernel. An element embeds its link, so
 * joining a list never allocates. A head and a link are the same type, and an unlinked link is an
 * empty list, so removing an element twice is harmless. */
#ifndef SRD_SUPPORT_LIST_H
#define SRD_SUPPORT_LIST_H

#include "support/assert.h"

#include <stdbool.h>
#include <stddef.h>

struct srd_list {
    struct srd_list *next;     /* In a head, the first element. */
    struct srd_list *previous; /* In a head, the last element. */
};

static inline void *srd_container(void *member, size_t offset)
{
    return member ? (char *)member - offset : NULL;
}

/* The struct that holds `pointer` as its `member`, or NULL for NULL. */
#define SRD_CONTAINER(pointer, type, member) \
    ((type *)srd_container(pointer, offsetof(type, member)))

/* The first element of a list, or NULL. */
#define SRD_LIST_FIRST(head, type, member) SRD_CONTAINER(srd_list_first(head), type, member)

static inline void srd_list_init(struct srd_list *list)
{
    list->next = list;
    list->previous = list;
}

static inline bool srd_list_empty(const struct srd_list *head)
{
    return head->next == head;
}

static inline bool srd_list_linked(const struct srd_list *link)
{
    return link->next != link;
}

static inline struct srd_list *srd_list_first(const struct srd_list *head)
{
    return srd_list_empty(head) ? NULL : head->next;
}

static inline void srd_list_remove(struct srd_list *link)
{
    SRD_ASSERT(link->previous->next == link && link->next->previous == link);
    link->previous->next = link->next;
    link->next->previous = link->previous;
    srd_list_init(link);
}

/* Moves `link` to the end of a list, out of any that it was in. */
static inline void srd_list_append(struct srd_list *head, struct srd_list *link)
{
    srd_list_remove(link);
    link->next = head;
    link->previous = head->previous;
    head->previous->next = link;
    head->previous = link;
}

/* Counts a list's elements, and asserts that its links agree. It takes linear time. */
static inline size_t srd_list_length(const struct srd_list *head)
{
    size_t length = 0;

    for (const struct srd_list *link = head->next; link != head; link = link->next) {
        SRD_ASSERT(link->next->previous == link && link->previous->next == link);
        length++;
    }
    return length;
}

#endif
