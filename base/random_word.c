#include "base/random_word.h"

#include <stdint.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"

char *random_word(void)
{
	uint32_t random = 0;

	if (getrandom(&random, sizeof(random), 0) < 0)
		random = (uint32_t)getpid() ^ (uint32_t)time(NULL);
	return text_format("%08x", random);
}
