/* Whether any run of a sandbox had the stand-ins of --dotenv, which review must then keep out. */
#pragma once

#include "base/fd.h"

/* In a sandbox's directory. The note is never taken back. */
int dotenv_note_save(struct host_fd sandbox);
bool dotenv_note_exists(struct host_fd sandbox);
