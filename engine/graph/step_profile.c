#include "graph/step_profile.h"

#include <stdlib.h>

void step_profile_add(struct step_profile *profile, struct wire *in) {
    profile->records += wire_number(in);
    profile->python_records += wire_number(in);
    profile->call_outs += wire_number(in);
    profile->native_time += wire_number(in);
    profile->python_time += wire_number(in);

    uint64_t weight = wire_number(in);
    char *reason = wire_text(in);
    if (weight > profile->reason_weight) {
        free(profile->reason);
        profile->reason = reason;
        profile->reason_weight = weight;
    } else {
        free(reason);
    }
}

void step_profile_release(struct step_profile *profile) {
    free(profile->reason);
    buffer_release(&profile->input.fields);
}
