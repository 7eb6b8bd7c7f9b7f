#include "static_folder.h"

#include "listing.h"

int fixed_lookup(const struct fixed_entry *table, struct request *request, struct node *folder,
                 const char *name, struct entry *entry) {
    for (const struct fixed_entry *row = table; row->name; row++) {
        if (strcmp(row->name, name) == 0) {
            entry_init(entry, request, folder, name, row->type)->detail = row->detail;
            return 0;
        }
    }
    return ENOENT;
}

void fixed_list(const struct fixed_entry *table, struct listing *listing) {
    for (const struct fixed_entry *row = table; row->name; row++)
        listing_add(listing, row->name, row->type->mode);
}
