#include "dataset/driver_request.h"

bool request_fail_malformed(struct error *error) {
    return error_set(error, EIO, "the script's driver sent a malformed request");
}

struct step *request_step(struct request *request) {
    const struct steps *steps = &request->session->steps;
    size_t id = wire_below(&request->in, steps->all.count);

    return request->in.failed ? NULL : steps->all.items[id];
}
