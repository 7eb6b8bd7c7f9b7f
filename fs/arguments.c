#include "arguments.h"

#include <strings.h>

#include "computed.h"
#include "names.h"

/* Any other percent sign stands for itself, so that a date's format needs no escapes. */
static char *unescape(struct slice name) {
    static const struct {
        const char *escape;
        char character;
    } escapes[] = {{"%2F", '/'}, {"%25", '%'}, {"%2E", '.'}};
    struct buffer text = {0};

    for (size_t at = 0; at < name.size; at++) {
        char character = name.data[at];

        for (size_t i = 0; i < COUNT_OF(escapes); i++) {
            if (!strncasecmp(name.data + at, escapes[i].escape, strlen(escapes[i].escape))) {
                character = escapes[i].character;
                at += strlen(escapes[i].escape) - 1;
                break;
            }
        }
        buffer_append_byte(&text, character);
    }
    buffer_string(&text);
    return text.data;
}

int arguments_lookup(struct request *request, struct node *folder, const char *name,
                     const struct node_type *folder_type, struct entry *entry) {
    /* A script was not written for a stranger's text. */
    if (!request->from_owner)
        return EACCES;

    const char *ending = strrchr(name, '.');
    bool is_folder = ending && !strcmp(ending, DATASET_SUFFIX);
    char *argument =
        unescape(is_folder ? (struct slice){name, (size_t)(ending - name)} : slice_of(name));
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
