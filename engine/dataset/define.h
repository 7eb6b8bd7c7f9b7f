/* A driver's requests that build its graph. protocol.h has their fields. */
#pragma once

#include "dataset/driver_request.h"

bool define_source(struct request *request, struct error *error);
bool define_split_offsets(struct request *request, struct error *error);
bool define_first_bytes(struct request *request, struct error *error);
bool define_read(struct request *request, struct error *error);
bool define_moved_splits(struct request *request, struct error *error);
bool define_step(struct request *request, struct error *error);
bool define_persist(struct request *request, struct error *error);

/* A step of this script with the same records as another. */
struct step *define_alias(struct session *session, struct step *original);
