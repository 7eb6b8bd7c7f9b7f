/* Folders whose entries are written in a table. */
#pragma once

#include "node.h"

struct fixed_entry {
    const char *name; /* NULL ends the table */
    const struct node_type *type;
    union detail detail;
};

int fixed_lookup(const struct fixed_entry *table, struct request *request, struct node *folder,
                 const char *name, struct entry *entry);
void fixed_list(const struct fixed_entry *table, struct listing *listing);
