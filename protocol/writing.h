/*
 * What cordon-review asks of cordon-write, whose standard input is a stream socket. A message is
 * its size as a u64, and then that many bytes. A request starts with its kind, as a u8. Each gets
 * one answer: a u32 result, a string that explains a failure, and then what is said below.
 *
 * WRITE_BEGIN and WRITE_GRANT come first and once, before cordon-review has read anything of a
 * guest's. They are the only requests that cordon-write believes.
 */
#pragma once

#include "base/fd.h"
#include "protocol/apply_plan.h"

enum {
	WRITER_SANDBOX_FD = 3, /* the sandbox's directory, with its lock if the command has that */
};

enum write_request {
	WRITE_BEGIN, /* a `struct write_site` */
	WRITE_GRANT, /* a `struct write_grant` */

	WRITE_STORE_LAYER,   /* the journal in the workspace becomes the sandbox's */
	WRITE_PREPARE_APPLY, /* a plan, which is only checked; -EPERM if it exceeds the grant */
	/*
	 * A list of the indexes that were only refreshed. The answer is a list of the paths that
	 * were edited since, each followed by the reason, and then the plan that takes the apply
	 * back.
	 */
	WRITE_PREPARE_UNDO,
	/*
	 * Carries out what was prepared, and stores the layer with it. -EAGAIN means that the host
	 * has changed something meanwhile. The answer is the directory of saved copies, if there
	 * are any.
	 */
	WRITE_COMMIT,

	/* A directory. The result is 1 if names can be tried there, with the u8 `keeps modes`. */
	WRITE_PROBE_BEGIN,
	WRITE_PROBE_TRY,   /* a relative path and a source; the result is an `enum misfit` */
	WRITE_PROBE_LINKS, /* the result is 1 if hard links can be made */
	WRITE_PROBE_END,

	/* A label, a source, a u8 `differs in content`, and two u64 of its `struct write_order`. */
	WRITE_EXPORT,
	WRITE_EXPORT_END,
	WRITE_REQUESTS,
};

/* Why a file system cannot hold a name. */
enum misfit {
	MISFIT_NONE,
	MISFIT_FOLDED,
	MISFIT_TOO_LONG,
	MISFIT_LINK,
	MISFIT_NAME,
	MISFITS,
};

enum write_access {
	WRITE_NO_SANDBOX, /* it is not locked, and may not be changed */
	WRITE_SANDBOX,
	WRITE_PROJECT, /* that too, after waiting for its turn and completing an interrupted apply
			*/
};

/* Which sandbox and which project. Only the last two strings may be NULL. */
struct write_site {
	enum write_access access;
	char *sandbox_name;
	char *sandbox_path;
	char *state_path;
	char *target;
	char *repository;
};

/* What the operator's command allows. Zeroed, that is nothing but to store the layer. */
struct write_grant {
	char *workspace;
	bool tries;   /* plans may be checked, and names tried, in the project */
	bool applies; /* and plans carried out */
	bool includes_ignored;
	bool takes_dependencies;  /* see policy/risk/dependencies.h */
	struct text_list allowed; /* the globs of --allow-risky */
	char *risk_top;		  /* see risk_of_path() */
	char *destination;	  /* of an export, with links resolved */
	char *undoes;		  /* the path of an entry in the history */
};

int writing_send(struct host_fd socket, const struct wire_writer *message);
/* Appends the message to `out`. -EPIPE means that the other side is gone. */
int writing_receive(struct host_fd socket, struct wire_writer *out);

/* What is decoded owns its strings. */
void write_site_encode(const struct write_site *site, struct wire_writer *out);
void write_site_decode(struct wire_reader *in, struct write_site *out);
void write_site_free(struct write_site *site);

void write_grant_encode(const struct write_grant *grant, struct wire_writer *out);
void write_grant_decode(struct wire_reader *in, struct write_grant *out);
void write_grant_free(struct write_grant *grant);
