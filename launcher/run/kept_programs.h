/* --keep-programs: copies of the programs that guests made and ran, each under its SHA-256. */
#pragma once

#include "base/fd.h"
#include "base/sha256.h"
#include "launcher/evidence/audit_log.h"

int kept_programs_open(const char *path, struct problem *problem);
/* For the digest thread. `copy` is sealed. It does nothing unless a directory was opened. */
void kept_programs_add(struct host_fd copy, const struct sha256 *digest);
/* Says so if one could not be kept. */
void kept_programs_tell_loss(struct audit *audit);
