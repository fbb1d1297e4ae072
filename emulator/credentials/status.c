#include "emulator/credentials/status.h"

#include <inttypes.h>

#include "base/scoped.h"
#include "base/text.h"

bool credentials_write_status(const struct credentials *credentials, const char *line,
			      struct wire_writer *out)
{
	static const char *const names[] = {"CapInh:", "CapPrm:", "CapEff:", "CapBnd:", "CapAmb:"};
	const uint64_t sets[] = {credentials->inheritable, credentials->permitted,
				 credentials->effective, credentials->bounding,
				 credentials->ambient};
	const struct id_set *ids = line[0] == 'U' ? &credentials->user : &credentials->group;
	const size_t before = out->size;

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		if (text_starts(line, names[i]))
			wire_print(out, "%s\t%016" PRIx64 "\n", names[i], sets[i]);
	}
	if (text_starts(line, "Uid:") || text_starts(line, "Gid:"))
		wire_print(out, "%.4s\t%u\t%u\t%u\t%u\n", line, ids->real, ids->effective,
			   ids->saved, ids->file);
	if (text_starts(line, "NoNewPrivs:"))
		wire_print(out, "NoNewPrivs:\t%u\n", credentials->no_new_privs);
	if (text_starts(line, "Groups:")) {
		wire_print(out, "Groups:\t");
		for (size_t i = 0; i < credentials->group_count; i++)
			wire_print(out, "%s%u", i > 0 ? " " : "", credentials->groups[i]);
		wire_print(out, " \n");
	}
	return out->size > before;
}
