/*
 * What a pack says besides its layer. Of a sandbox's rules it carries only those that withhold
 * something and name no path of the host. It has no grant, and nothing in it chooses a target.
 */
#pragma once

#include <jansson.h>

#include "base/wire.h"
#include "policy/policy.h"
#include "state/image_note.h"
#include "state/sandbox.h"

/* Starts zeroed. */
struct pack_manifest {
	char *packed_at; /* the target that it had, only to tell people; NULL if it had none */
	uid_t uid;	 /* of the user who packed it */
	gid_t gid;
	bool had_dotenv;
	struct image_note image;
	struct policy rules;	   /* only its deny rules and its system calls are set */
	struct text_list left_out; /* the rules that could not come along, as options */
};

#define scoped_pack_manifest __attribute__((cleanup(pack_manifest_free))) struct pack_manifest

int pack_manifest_describe(const struct sandbox *sandbox, struct pack_manifest *out,
			   struct problem *problem);
/* The caller frees it. */
char *pack_manifest_encode(const struct pack_manifest *manifest);
/* Returns -EPROTONOSUPPORT for a later version's, and -EBADMSG for any that cordon does not write.
 */
int pack_manifest_decode(const struct wire_writer *bytes, struct pack_manifest *out);

/* Adds its fields to the result of a command, and says which rules are left out. */
void pack_manifest_report(const struct pack_manifest *manifest, json_t *result);
void pack_manifest_free(struct pack_manifest *manifest);
