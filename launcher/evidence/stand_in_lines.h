/* What the operator is told when a guest opens a stand-in of --dotenv. */
#pragma once

#include "launcher/evidence/outcome.h"

void stand_in_tell(struct outcome *outcome, const char *path);
