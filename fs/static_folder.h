/* Folders whose entries are written in a table. */
#pragma once

#include "node.h"

struct static_entry {
    const char *name; /* NULL ends the table */
    const struct node_type *type;
    union detail detail;
};

int static_folder_lookup(const struct static_entry *table, struct request *request,
                         struct node *folder, const char *name, struct entry *entry);
void static_folder_list(const struct static_entry *table, struct listing *listing);
