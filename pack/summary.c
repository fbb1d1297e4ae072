#include "pack/summary.h"

#include "base/scoped.h"
#include "cli/json.h"
#include "cli/say.h"
#include "cli/size.h"

json_t *pack_summary_make(const struct pack_manifest *manifest, const struct pack_totals *totals)
{
	json_t *summary = must_have(
		json_pack("{s:i, s:s, s:I, s:I}", "version", 1, "digest", totals->digest.text,
			  "files", (json_int_t)totals->files, "bytes", (json_int_t)totals->bytes));

	pack_manifest_report(manifest, summary);
	return summary;
}

void pack_summary_tell(json_t *summary, bool as_json, const char *lead)
{
	const json_int_t files = json_integer_value(json_object_get(summary, "files"));
	scoped_free char *size =
		size_round((uint64_t)json_integer_value(json_object_get(summary, "bytes")));

	if (as_json)
		json_print(json_incref(summary));
	else
		say("%s: %lld file%s, %s, %s", lead, files, files == 1 ? "" : "s", size,
		    json_string_value(json_object_get(summary, "digest")) ?: "");
}
