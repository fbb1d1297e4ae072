#include "state/dotenv_note.h"

#include <unistd.h>

#include "layer/info_file.h"

#define FILE_NAME "info.dotenv"

int dotenv_note_save(struct host_fd sandbox)
{
	return dotenv_note_exists(sandbox) ? 0 : layer_store_file(sandbox, FILE_NAME, "\n", 1);
}

bool dotenv_note_exists(struct host_fd sandbox)
{
	return faccessat(sandbox.raw, FILE_NAME, F_OK, 0) == 0;
}
