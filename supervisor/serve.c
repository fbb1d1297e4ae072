#include "supervisor/serve.h"

#include "supervisor/fastpath/affinity.h"
#include "supervisor/fastpath/call_sites.h"
#include "supervisor/fastpath/stub_requests.h"
#include "supervisor/fastpath/wake_mode.h"
#include "supervisor/limits/limits.h"
#include "supervisor/observe/evidence.h"
#include "supervisor/ptrace/emulate.h"
#include "supervisor/ptrace/park.h"
#include "supervisor/ptrace/replace_fds.h"
#include "supervisor/vfs_hooks.h"

long serve_call(struct task *task, const struct seccomp_data *call)
{
	const uint64_t *arguments = (const uint64_t *)call->args;
	const bool is_retry = park_note_call(task);

	wake_mode_note_call(task);
	affinity_note_call(task);
	limits_release_child(task);
	emulate_note_call(task, arguments);
	stub_requests_note_call(task, call);
	if (!is_retry && call_sites_note_call(task, call))
		return CALL_DEFERRED;

	vfs_hooks_caller = task;

	const long result = supervisor.calls->dispatch(task, call->nr, arguments);

	if (result == -ENOENT)
		evidence_note_miss(task, call->nr, arguments);
	if (result == VFS_WAIT)
		return park_request(task);
	return result == VFS_STALE_FDS ? request_submit(task, replace_fds_begin, NULL) : result;
}
