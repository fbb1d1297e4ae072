/* The files of /proc/TID that would show the supervisor, or the scratch layer. */
#pragma once

#include "protocol/emulator.h"

/* Answers EMULATOR_TASK_FILE. */
int task_files_write(struct wire_reader in, struct wire_writer *out);
