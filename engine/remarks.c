/* What a command that prints a dataset wants to know of it, besides its bytes. */
#include "dataset/catalog.h"
#include "dataset/follower.h"
#include "dataset/view.h"
#include "dataset/warnings.h"

/* The log of a transient engine holds only the script's standard output, which may be its result.
 */
static void report_remarks(struct version *version, struct buffer *out) {
    if (version_state(version) != VERSION_COMPLETE || !version->lines)
        log_read(&version->evaluation->log, out);
    warnings_print(version->evaluation, out);
}

void view_report_remarks(struct view *view, struct buffer *out) {
    report_remarks(view_target(view)->version, out);
}

void follower_report_remarks(struct follower *follower, struct buffer *out) {
    struct version *version = follower_hold_version(follower);

    report_remarks(version, out);
    version_leave(version);
}

bool follower_is_current(struct follower *follower) {
    struct version *version = follower_hold_version(follower);
    bool current = catalog_is_current(version);

    version_leave(version);
    return current;
}
