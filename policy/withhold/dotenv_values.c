#include "policy/withhold/dotenv_values.h"

#include <ctype.h>
#include <string.h>

#include "base/hash.h"
#include "base/scoped.h"
#include "base/text.h"

/* Libraries refuse a short secret, and ciphers one that is not 32 bytes long. */
#define MASKED_SECRET DOTENV_MASK "-000000000000000000"
#define MASKED_LOGIN DOTENV_MASK ":" DOTENV_MASK "@localhost"

enum {
	FIRST_SPARE_PORT = 20000,
	SPARE_PORTS = 10000,
};

/* The lists have a space on each side of each word. */
struct choice {
	const char *words;
	const char *value;
};

/* Runtimes and shells act on these, and no made-up value is as harmless as none. */
static const char runtime_names[] =
	" PATH HOME SHELL IFS ENV TMPDIR TZ LANG LC_ALL CI CLASSPATH GOFLAGS GOPATH GOPROXY"
	" RUSTFLAGS CC CXX CFLAGS LDFLAGS BASH_ENV RUBYOPT JAVA_HOME VIRTUAL_ENV NODE_ENV NODE_PATH"
	" NODE_DEBUG NODE_EXTRA_CA_CERTS NODE_TLS_REJECT_UNAUTHORIZED SSL_CERT_FILE SSL_CERT_DIR"
	" REQUESTS_CA_BUNDLE CURL_CA_BUNDLE HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY LD_PRELOAD"
	" LD_LIBRARY_PATH PYTHONPATH PYTHONHOME DJANGO_SETTINGS_MODULE FLASK_APP COMPOSE_FILE"
	" DOCKER_HOST ";

/* The last word of a name says most about its value. */
static const struct choice by_last_word[] = {
	{" OPTIONS OPTS ", NULL},
	{" KEY APIKEY SECRET TOKEN PASSWORD PASSWD PASS PWD PASSPHRASE SALT PEPPER ",
	 MASKED_SECRET},
	{" HOST HOSTS HOSTNAME DOMAIN SERVER ", "localhost"},
	{" IP ADDR BIND ", "127.0.0.1"},
	{" EMAIL FROM SENDER ", DOTENV_MASK "@example.com"},
	{" BASEPATH PREFIX ", "/" DOTENV_MASK},
	{" ENV ENVIRONMENT STAGE ", "development"},
	{" LEVEL LOGLEVEL ", "info"},
	{" REGION ", "us-east-1"},
	{" TIMEZONE ", "UTC"},
	{" LOCALE LANGUAGE ", "en"},
	{" PROTOCOL SCHEME ", "http"},
	{" JSON ", "{}"},
	{" ENABLED DISABLED DEBUG VERBOSE SSL TLS HTTPS SECURE ANALYZE ", "false"},
	{" TIMEOUT TTL INTERVAL DELAY DURATION EXPIRY EXPIRATION LIFETIME AGE MS SECONDS SECS"
	 " MINUTES HOURS DAYS SIZE BYTES LENGTH LIMIT MAX ",
	 "1000"},
	{" COUNT NUM NUMBER MIN WORKERS THREADS CONCURRENCY CONNECTIONS RETRIES ATTEMPTS RATE"
	 " VERSION ",
	 "1"},
	{" ROUNDS ", "10"},
};

static const struct choice by_any_word[] = {
	{" ENABLE DISABLE USE IS HAS ALLOW SKIP SHOW FORCE FEATURE DEBUG ", "false"},
	{" SECRET PASSWORD ", MASKED_SECRET},
	{" MAX TIMEOUT TTL EXPIRES ", "1000"},
	{" MIN NUM ", "1"},
};

static const char url_words[] = " URL URLS URI DSN ENDPOINT ORIGIN ORIGINS ISSUER WEBHOOK ";

/* Each leads to the sandbox's own loopback, so trying it asks nothing of the network. */
static const struct choice urls[] = {
	{" REST HTTP API ", "http://localhost/" DOTENV_MASK},
	{" REDIS VALKEY CACHE CELERY KV ", "redis://localhost:6379"},
	{" MONGO MONGODB ", "mongodb://localhost:27017/" DOTENV_MASK},
	{" MYSQL MARIADB ", "mysql://" MASKED_LOGIN ":3306/" DOTENV_MASK},
	{" DATABASE DB POSTGRES POSTGRESQL PG DIRECT ",
	 "postgresql://" MASKED_LOGIN ":5432/" DOTENV_MASK},
	{" AMQP RABBITMQ ", "amqp://localhost:5672"},
	{" SMTP ", "smtp://localhost:25"},
	{" WS WEBSOCKET ", "ws://localhost"},
	{" SENTRY ", "http://masked@localhost/1"},
};

/* In capitals, with a space for each separator. */
static char *words_of(const char *name)
{
	char *words = text_copy(name);

	for (char *at = words; *at; at++)
		*at = (char)(isalnum((unsigned char)*at) ? toupper((unsigned char)*at) : ' ');
	return words;
}

static bool is_listed(const char *list, const char *word, size_t length)
{
	scoped_free char *padded = text_format(" %.*s ", (int)length, word);

	return strcasestr(list, padded) != NULL;
}

static bool has_listed_word(const char *list, const char *words)
{
	for (size_t length; *words; words += length + (words[length] == ' ')) {
		length = strcspn(words, " ");
		if (is_listed(list, words, length))
			return true;
	}
	return false;
}

static const struct choice *choose(const struct choice *choices, size_t count, const char *words)
{
	for (size_t i = 0; i < count; i++)
		if (has_listed_word(choices[i].words, words))
			return &choices[i];
	return NULL;
}

/* Two servers of one project must not get the same. */
static char *port_for(const char *name)
{
	if (strcasecmp(name, "PORT") == 0)
		return text_copy("3000");
	return text_format("%d", FIRST_SPARE_PORT +
					 (int)(hash_bytes(name, strlen(name), 0) % SPARE_PORTS));
}

char *dotenv_harmless_value(const char *name)
{
	scoped_free char *words = words_of(name);
	const char *last = strrchr(words, ' ') ? strrchr(words, ' ') + 1 : words;

	if (is_listed(runtime_names, name, strlen(name)))
		return NULL;
	if (has_listed_word(" PORT PGPORT ", last))
		return port_for(name);

	const struct choice *choice = choose(by_last_word, ARRAY_LENGTH(by_last_word), last);

	if (!choice && has_listed_word(url_words, words)) {
		choice = choose(urls, ARRAY_LENGTH(urls), words);
		return text_copy(choice ? choice->value : "http://localhost");
	}
	if (!choice)
		choice = choose(by_any_word, ARRAY_LENGTH(by_any_word), words);
	return choice ? text_copy_optional(choice->value) : text_copy(DOTENV_MASK);
}
