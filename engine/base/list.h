/* An intrusive, circular, doubly linked list. A link that is in no list points to itself. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

struct list {
    struct list *previous, *next;
};

static inline void list_init(struct list *link) {
    link->previous = link->next = link;
}

static inline bool list_is_empty(const struct list *head) {
    return head->next == head;
}

static inline void list_append(struct list *head, struct list *link) {
    link->previous = head->previous;
    link->next = head;
    head->previous->next = link;
    head->previous = link;
}

static inline void list_prepend(struct list *head, struct list *link) {
    list_append(head->next, link);
}

static inline void list_remove(struct list *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}

/* Declares `link` as each link in turn. The body must not remove it and carry on. */
#define list_each(link, head)                                                                      \
    for (struct list *link = (head)->next; (link) != (head); (link) = (link)->next)
