#include "arguments.h"

#include "computed.h"
#include "names.h"

int arguments_lookup(struct request *request, struct node *folder, const char *name,
                     const struct node_type *folder_type, struct entry *entry) {
    /* A script was not written for a stranger's text. */
    if (!request->from_owner)
        return EACCES;

    const char *ending = strrchr(name, '.');
    bool is_folder = ending && !strcmp(ending, DATASET_SUFFIX);
    char *argument = target_argument_of(is_folder ? (struct slice){name, (size_t)(ending - name)}
                                                  : slice_of(name));
    char *target_name = target_name_with(folder->target.name, argument);
    struct node *node =
        entry_init(entry, request, folder, name, is_folder ? folder_type : &computed_type);

    node_set_target(node, TARGET_SCRIPT, target_name);
    node->detail.content = (struct content){.kind = CONTENT_DATA};
    free(target_name);
    free(argument);
    return 0;
}

void arguments_append_path(const char *target_name, struct buffer *path) {
    for (const char *next = target_name; *next; next++) {
        if (*next == '/')
            buffer_format(path, DATASET_SUFFIX "/" ARGUMENTS_FOLDER "/");
        else
            buffer_append_byte(path, *next);
    }
}
