#include "parts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "caller.h"
#include "computed.h"
#include "listing.h"

#define PART_PREFIX "part-"

enum {
    MOST_LISTED_PARTS = 1 << 22 /* a listing is held in memory, and unions can double parts */
};

struct part_name {
    char
        text[sizeof PART_PREFIX "18446744073709551615-ffffffff" + sizeof(struct content){0}.ending];
};

/* part-00000, or part-00000-STAMP.ENDING */
static struct part_name part_name(struct content part) {
    struct part_name name;

    if (content_stands_alone(part))
        snprintf(name.text, sizeof name.text, PART_PREFIX "%05" PRIu64 "-%08" PRIx32 "%s",
                 part.number, part.stamp, part.ending);
    else
        snprintf(name.text, sizeof name.text, PART_PREFIX "%05" PRIu64, part.number);
    return name;
}

static struct content first_part(const struct node *folder) {
    struct content part = folder->detail.content;

    part.kind = CONTENT_PART;
    return part;
}

/* Only the script knows how many parts there are, so a missing one fails at its stat or open. */
static int parts_lookup(struct request *request, struct node *folder, const char *name,
                        struct entry *entry) {
    struct content part = first_part(folder);
    char *rest;

    part.number = strtoull(name + strnlen(name, strlen(PART_PREFIX)), &rest, 10);
    if (*rest == '-')
        part.stamp = (uint32_t)strtoul(rest + 1, NULL, 16);
    if (strcmp(name, part_name(part).text) != 0)
        return ENOENT;
    entry_init(entry, request, folder, name, &computed_type)->detail.content = part;
    return 0;
}

static int list_version(struct request *request, struct node *folder, struct view *view,
                        struct listing *listing) {
    struct content part = first_part(folder);
    uint64_t count;

    if (!view_list_parts(view, folder->target, content_stands_alone(part),
                         caller_process(request->caller), &count, &part.stamp, &request->error))
        return request->error.code;
    if (count > MOST_LISTED_PARTS)
        return EOVERFLOW;
    for (; part.number < count; part.number++)
        listing_add(listing, part_name(part).text, computed_type.mode);
    return 0;
}

static int parts_list(struct request *request, struct node *folder, struct listing *listing) {
    struct handle *memo = listing_memo(listing);
    struct view *view =
        view_open(request->engine, folder->target, (struct content){.kind = CONTENT_DATA},
                  request_waiter(request), &request->error);
    if (!view)
        return request->error.code;

    int code = list_version(request, folder, view, listing);
    if (memo && !code)
        memo->view = view;
    else
        view_close(view);
    return code;
}

const struct node_type parts_type = {
    .mode = S_IFDIR | 0555,
    .lookup = parts_lookup,
    .list = parts_list,
};
