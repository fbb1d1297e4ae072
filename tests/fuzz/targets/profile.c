/* A file of --syscalls. */
#include <string.h>

#include "base/scoped.h"
#include "syscalls/profile/text.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct syscall_profile least = profile_named(PROFILE_MINIMAL);
	const struct syscall_profile most = profile_named(PROFILE_DEFAULT);
	struct syscall_profile profile;
	struct syscall_profile again;
	struct problem problem = {0};

	if (profile_parse((const char *)data, size, "file", &profile, &problem) < 0) {
		REQUIRE(strncmp(problem.text, "file:", strlen("file:")) == 0);
		return 0;
	}
	for (int number = 0; number < SYSCALL_LIMIT; number++)
		REQUIRE(least.has[number] <= profile.has[number] &&
			profile.has[number] <= most.has[number]);

	scoped_free char *value = profile_format(&profile);

	REQUIRE(!narrowing_names_file(value) && profile_read(value, &again, &problem) == 0);
	REQUIRE(memcmp(&profile, &again, sizeof(profile)) == 0);
	return 0;
}
