/* What the operator asked for, as written. policy/resolve/ turns it into a sandbox. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"
#include "cli/options.h"
#include "policy/net/rules.h"
#include "protocol/limits.h"

/* Zeroed, it is the default policy. */
struct policy {
	char *agent;
	struct text_list command; /* its words */
	char *target;
	char *working_directory;
	bool starts_at_top; /* of the target, wherever the current directory is */
	bool no_target;
	bool read_only;
	char *name;
	char *from;
	bool forget;
	char *home;
	struct text_list exports; /* each GLOB:DIR */
	bool remove;
	struct text_list allow_read;
	struct text_list deny_read;
	char *dotenv;		     /* deny, empty, masked or a path */
	struct text_list toolchains; /* each may be a list with commas */
	char *image;
	char *image_key;
	char *image_signature;
	struct text_list allow_exec;
	struct text_list deny_exec;
	char *syscalls;	   /* a profile, a list of names, or a path */
	bool learns_calls; /* for `learn`: note which calls the guests make */
	struct text_list variables;
	struct text_list added_files; /* each PATH=TEXT */
	struct net_settings network;
	struct text_list optional_secrets;
	struct text_list secret_aliases; /* each NAME=OTHER */
	struct text_list login_files;
	char *install_hint;
	uint64_t timeout; /* milliseconds, or 0 */
	uint64_t linger;  /* milliseconds, or 0 */
	char *on_memory;
	struct limits limits;
	struct text_list files;	  /* of --policy */
	struct text_list origins; /* in turn, a path from those and its FILE:LINE */
	bool detach;
	bool ci;
	char *audit;
	bool decoys;
	char *keep_programs;
	char *core_directory;
	bool stacks;
	char *user;
	bool root;
	bool allow_clipboard;
	bool no_cache;
	bool hears_every_call; /* so the stub may answer none */
	bool quiet;
	char *log;
	char *report;
};

#define scoped_policy __attribute__((cleanup(policy_free))) struct policy

extern const struct setting policy_settings[];
extern const struct option_heading policy_headings[];

/* Refuses settings that are malformed, or contradict each other. */
int policy_check(const struct policy *policy, struct problem *problem);

/* Paths fail only when they are used. If the problem quotes one from a file, this adds its line. */
void policy_blame(const struct policy *policy, struct problem *problem);

void policy_free(struct policy *policy);

/* `learn` works in a copy of the named sandbox, and leaves that as it is. */
static inline bool policy_copies_sandbox(const struct policy *policy)
{
	return policy->name && !policy->from && policy->network.learns;
}

/* Whether the scratch layer has content before the run, or anything will open it afterwards. */
static inline bool policy_keeps_journal(const struct policy *policy)
{
	return !policy->remove || policy->home || policy->exports.count > 0 || policy->detach ||
	       policy->from || policy_copies_sandbox(policy);
}
