#include "policy/tool/audit_source.h"

#include <fcntl.h>
#include <string.h>

#include "base/scoped.h"
#include "cli/log_reader.h"

int audit_source_read(const char *path, void (*take)(void *self, const char *event, json_t *fields),
		      void *self, struct problem *problem)
{
	scoped_fd file = HOST_FD_NONE;
	int err = sha256_load(problem);

	if (err < 0)
		return err;
	err = host_fd_open(path, O_RDONLY, &file);

	scoped_log_reader reader = {.file = file};

	while (err == 0 && log_reader_next(&reader) && !reader.fault)
		take(self, field_text(reader.fields, "event"), reader.fields);
	err = err ?: reader.error;
	if (err < 0)
		return problem_set(problem, err,
				   "cannot read --from '%s': %s; name the file of a run's --audit",
				   path, strerror(-err));

	/* A run that was killed counts, once a later one has closed it. */
	scoped_free char *flaw = log_reader_flaw(&reader);

	return flaw ? problem_set(
			      problem, -EBADMSG,
			      "%s: %s; name a whole log as --audit wrote it, or run the job again",
			      path, flaw)
		    : 0;
}
