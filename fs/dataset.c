#include "dataset.h"

#include "arguments.h"
#include "base/assertion.h"
#include "computed.h"
#include "follow.h"
#include "links.h"
#include "listing.h"
#include "names.h"
#include "parts.h"
#include "reports.h"
#include "static_folder.h"

static int take_lookup(struct request *request, struct node *folder, const char *name,
                       struct entry *entry) {
    struct content take = {.kind = CONTENT_TAKE};

    if (!name_to_number(name, &take.number))
        return ENOENT;
    entry_init(entry, request, folder, name, &computed_type)->detail.content = take;
    return 0;
}

static const struct node_type take_type = {.mode = S_IFDIR | 0555, .lookup = take_lookup};

static const struct static_entry common_entries[] = {
    {"data", &computed_type, {.content = {.kind = CONTENT_DATA}}},
    {"count", &computed_type, {.content = {.kind = CONTENT_COUNT}}},
    {"sum", &computed_type, {.content = {.kind = CONTENT_SUM}}},
    {"rejects", &computed_type, {.content = {.kind = CONTENT_REJECTS}}},
    {.name = "parts", .type = &parts_type},
    {.name = "take", .type = &take_type},
    {"parents", &relatives_type, {.relation = RELATION_PARENTS}},
    {"children", &relatives_type, {.relation = RELATION_CHILDREN}},
    {"lineage", &relatives_type, {.relation = RELATION_LINEAGE}},
    {"explain", &report_type, {.report = REPORT_EXPLAIN}},
    {"lineage.dot", &report_type, {.report = REPORT_DOT}},
    {"status", &report_type, {.report = REPORT_STATUS}},
    {"error", &report_type, {.report = REPORT_ERROR}},
    {"log", &report_type, {.report = REPORT_LOG}},
    {"persist", &persist_type, {.report = REPORT_PERSIST}},
    {.name = "drop", .type = &drop_type},
    {0},
};

/* Not listed, since whatever read a whole folder would wait for ever. */
static const struct static_entry hidden_entries[] = {
    {"follow", &follow_type, {.content = {.kind = CONTENT_DATA}}},
    {0},
};

static const struct static_entry scripted_entries[] = {
    {.name = "script", .type = &script_link_type},
    {0},
};

static int args_lookup(struct request *request, struct node *folder, const char *name,
                       struct entry *entry) {
    return arguments_lookup(request, folder, name, &dataset_type, entry);
}

static const struct node_type args_type = {.mode = S_IFDIR | 0555, .lookup = args_lookup};

static const struct static_entry named_entries[] = {
    {.name = ARGUMENTS_FOLDER, .type = &args_type},
    {0},
};

static bool has_script(const struct request *request, const struct node *folder) {
    char *name = target_script(request->engine, folder->target);
    bool found = name != NULL;

    free(name);
    return found;
}

/* Nor are data.ENDING and parts.ENDING, since it would compute the dataset in every format. */
static int format_lookup(struct request *request, struct node *folder, const char *name,
                         struct entry *entry) {
    const char *ending = strchrnul(name, '.');
    struct slice stem = {name, (size_t)(ending - name)};
    bool is_data = slice_equal(stem, slice_of("data"));
    struct content content = {.kind = CONTENT_DATA};

    if ((!is_data && !slice_equal(stem, slice_of("parts"))) || !engine_can_write(ending))
        return ENOENT;

    ASSERT(strlen(ending) < sizeof content.ending);
    memcpy(content.ending, ending, strlen(ending) + 1);
    entry_init(entry, request, folder, name, is_data ? &computed_type : &parts_type)
        ->detail.content = content;
    return 0;
}

static int dataset_lookup(struct request *request, struct node *folder, const char *name,
                          struct entry *entry) {
    int code = static_folder_lookup(common_entries, request, folder, name, entry);

    if (code)
        code = static_folder_lookup(hidden_entries, request, folder, name, entry);
    if (code)
        code = format_lookup(request, folder, name, entry);
    if (code && folder->target.kind == TARGET_SCRIPT)
        code = static_folder_lookup(named_entries, request, folder, name, entry);
    if (code && has_script(request, folder))
        code = static_folder_lookup(scripted_entries, request, folder, name, entry);
    return code;
}

static int dataset_list(struct request *request, struct node *folder, struct listing *listing) {
    static_folder_list(common_entries, listing);
    if (folder->target.kind == TARGET_SCRIPT)
        static_folder_list(named_entries, listing);
    if (has_script(request, folder))
        static_folder_list(scripted_entries, listing);
    return 0;
}

const struct node_type dataset_type = {
    .mode = S_IFDIR | 0555,
    .lookup = dataset_lookup,
    .list = dataset_list,
};

void dataset_list_folder_of(struct listing *listing, const char *name) {
    char *folder = string_format("%s" DATASET_SUFFIX, name);

    listing_add(listing, folder, dataset_type.mode);
    free(folder);
}
