#include "audit/findings/tally.h"

#include <string.h>
#include <sys/random.h>

#include "base/hash.h"
#include "base/text.h"

uint64_t unforeseen_seed(void)
{
	uint64_t seed = 0;

	must_have(getrandom(&seed, sizeof(seed), 0) == sizeof(seed) ? &seed : NULL);
	return seed;
}

static struct file_id key_of(const struct tally *tally, const char *text)
{
	const size_t length = strlen(text);

	return (struct file_id){length, hash_bytes(text, length, tally->map.seed)};
}

size_t tally_get(const struct tally *tally, const char *text)
{
	return (uintptr_t)id_map_get(&tally->map, key_of(tally, text));
}

bool tally_set(struct tally *tally, const char *text, size_t number)
{
	if (tally->map.capacity == 0 && number > 0)
		tally->map.seed = unforeseen_seed();

	const struct file_id key = key_of(tally, text);
	const bool is_known = id_map_get(&tally->map, key);

	if (number == 0) {
		if (is_known)
			id_map_remove(&tally->map, key);
		return true;
	}
	if (!is_known && tally->map.count == MOST_TALLIED) {
		tally->has_overflowed = true;
		return false;
	}
	must_have(id_map_put(&tally->map, key, (void *)number) == 0 ? tally : NULL);
	return true;
}

void tally_free(struct tally *tally)
{
	id_map_free(&tally->map);
	*tally = (struct tally){0};
}
