#include "static_folder.h"

#include "listing.h"

int static_folder_lookup(const struct static_entry *table, struct request *request,
                         struct node *folder, const char *name, struct entry *entry) {
    for (const struct static_entry *row = table; row->name; row++) {
        if (strcmp(row->name, name) == 0) {
            entry_init(entry, request, folder, name, row->type)->detail = row->detail;
            return 0;
        }
    }
    return ENOENT;
}

void static_folder_list(const struct static_entry *table, struct listing *listing) {
    for (const struct static_entry *row = table; row->name; row++)
        listing_add(listing, row->name, row->type->mode);
}
