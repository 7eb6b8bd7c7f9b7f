/* An intrusive, circular, doubly linked list. A member that is in no list points to itself. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

struct list {
    struct list *previous, *next;
};

static inline void list_init(struct list *member) {
    member->previous = member->next = member;
}

static inline bool list_is_empty(const struct list *head) {
    return head->next == head;
}

static inline void list_append(struct list *head, struct list *member) {
    member->previous = head->previous;
    member->next = head;
    head->previous->next = member;
    head->previous = member;
}

static inline void list_prepend(struct list *head, struct list *member) {
    list_append(head->next, member);
}

static inline void list_remove(struct list *member) {
    member->previous->next = member->next;
    member->next->previous = member->previous;
    list_init(member);
}

/* Declares `member` as each member in turn. The body must not remove it and carry on. */
#define list_each(member, head)                                                                    \
    for (struct list *member = (head)->next; (member) != (head); (member) = (member)->next)
