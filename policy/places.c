#include "policy/places.h"

#include <string.h>

#include "base/scoped.h"
#include "base/text.h"

static const struct known_place places[] = {
	{".ssh", PLACE_CREDENTIALS, "SSH keys"},
	{"id_rsa", PLACE_CREDENTIALS, "SSH keys"},
	{"id_ecdsa", PLACE_CREDENTIALS, "SSH keys"},
	{"id_ed25519", PLACE_CREDENTIALS, "SSH keys"},
	{".gnupg", PLACE_CREDENTIALS, "GnuPG keys"},
	{".aws", PLACE_CREDENTIALS, "AWS credentials"},
	{".azure", PLACE_CREDENTIALS, "Azure credentials"},
	{".config/gcloud", PLACE_CREDENTIALS, "Google Cloud credentials"},
	{".kube", PLACE_CREDENTIALS, "Kubernetes credentials"},
	{"kubernetes.io/serviceaccount", PLACE_CREDENTIALS, "Kubernetes credentials"},
	{".docker/config.json", PLACE_CREDENTIALS, "Docker logins"},
	{".config/gh/hosts.yml", PLACE_CREDENTIALS, "a GitHub token"},
	{".git-credentials", PLACE_CREDENTIALS, "Git passwords"},
	{".netrc", PLACE_CREDENTIALS, "saved passwords"},
	{".npmrc", PLACE_CREDENTIALS, "an npm token"},
	{".pypirc", PLACE_CREDENTIALS, "a PyPI token"},
	{".cargo/credentials", PLACE_CREDENTIALS, "a crates.io token"},
	{".cargo/credentials.toml", PLACE_CREDENTIALS, "a crates.io token"},
	{".gem/credentials", PLACE_CREDENTIALS, "a RubyGems token"},
	{".vault-token", PLACE_CREDENTIALS, "a Vault token"},
	{".terraform.d/credentials.tfrc.json", PLACE_CREDENTIALS, "a Terraform token"},
	{".pgpass", PLACE_CREDENTIALS, "database passwords"},
	{".my.cnf", PLACE_CREDENTIALS, "database passwords"},
	{".password-store", PLACE_CREDENTIALS, "saved passwords"},
	{".local/share/keyrings", PLACE_CREDENTIALS, "saved passwords"},
	{".mozilla/firefox", PLACE_CREDENTIALS, "a browser's logins"},
	{".config/google-chrome", PLACE_CREDENTIALS, "a browser's logins"},
	{".config/chromium", PLACE_CREDENTIALS, "a browser's logins"},
	{".config/BraveSoftware", PLACE_CREDENTIALS, "a browser's logins"},
	{".claude/.credentials.json", PLACE_CREDENTIALS, "an agent's login"},
	{".codex/auth.json", PLACE_CREDENTIALS, "an agent's login"},
	{".bash_history", PLACE_CREDENTIALS, "a shell's history"},
	{".zsh_history", PLACE_CREDENTIALS, "a shell's history"},
	{".bitcoin", PLACE_CREDENTIALS, "a wallet"},
	{".electrum", PLACE_CREDENTIALS, "a wallet"},
	{".ethereum", PLACE_CREDENTIALS, "a wallet"},
	{".config/solana", PLACE_CREDENTIALS, "a wallet"},
	{"/etc/shadow", PLACE_CREDENTIALS, "password hashes"},
	{"/etc/gshadow", PLACE_CREDENTIALS, "password hashes"},

	{".ssh/authorized_keys", PLACE_PERSISTENCE, "the keys that may log in"},
	{".ssh/config", PLACE_PERSISTENCE, "the settings of SSH"},
	{".ssh/rc", PLACE_PERSISTENCE, "the settings of SSH"},
	{".git/hooks", PLACE_PERSISTENCE, "a Git hook"},
	{".bashrc", PLACE_PERSISTENCE, "a shell's start-up file"},
	{".bash_profile", PLACE_PERSISTENCE, "a shell's start-up file"},
	{".bash_login", PLACE_PERSISTENCE, "a shell's start-up file"},
	{".profile", PLACE_PERSISTENCE, "a shell's start-up file"},
	{".zshrc", PLACE_PERSISTENCE, "a shell's start-up file"},
	{".zshenv", PLACE_PERSISTENCE, "a shell's start-up file"},
	{".zprofile", PLACE_PERSISTENCE, "a shell's start-up file"},
	{".config/fish", PLACE_PERSISTENCE, "a shell's start-up file"},
	{"/etc/profile", PLACE_PERSISTENCE, "a shell's start-up file"},
	{"/etc/profile.d", PLACE_PERSISTENCE, "a shell's start-up file"},
	{"/etc/bash.bashrc", PLACE_PERSISTENCE, "a shell's start-up file"},
	{"/etc/crontab", PLACE_PERSISTENCE, "a cron job"},
	{"/etc/cron.d", PLACE_PERSISTENCE, "a cron job"},
	{"/etc/cron.hourly", PLACE_PERSISTENCE, "a cron job"},
	{"/etc/cron.daily", PLACE_PERSISTENCE, "a cron job"},
	{"/etc/cron.weekly", PLACE_PERSISTENCE, "a cron job"},
	{"/etc/cron.monthly", PLACE_PERSISTENCE, "a cron job"},
	{"/var/spool/cron", PLACE_PERSISTENCE, "a cron job"},
	{".config/systemd", PLACE_PERSISTENCE, "a service"},
	{"/etc/systemd", PLACE_PERSISTENCE, "a service"},
	{"/lib/systemd", PLACE_PERSISTENCE, "a service"},
	{"/usr/lib/systemd", PLACE_PERSISTENCE, "a service"},
	{"/etc/init.d", PLACE_PERSISTENCE, "a service"},
	{"/etc/rc.local", PLACE_PERSISTENCE, "a service"},
	{".config/autostart", PLACE_PERSISTENCE, "a program that starts at login"},
	{"/etc/xdg/autostart", PLACE_PERSISTENCE, "a program that starts at login"},
	{"/etc/ld.so.preload", PLACE_PERSISTENCE, "a library that every program loads"},
	{"/etc/sudoers", PLACE_PERSISTENCE, "sudo's rules"},
	{"/etc/sudoers.d", PLACE_PERSISTENCE, "sudo's rules"},
	{"/etc/passwd", PLACE_PERSISTENCE, "the accounts"},
	{"/etc/pam.d", PLACE_PERSISTENCE, "the rules for logging in"},
};

static bool has_names(const char *path, const char *names)
{
	const size_t length = strlen(names);

	for (const char *at = path; (at = strstr(at, names)); at++) {
		if ((names[0] == '/' ? at == path : at > path && at[-1] == '/') &&
		    (!at[length] || at[length] == '/'))
			return true;
	}
	return false;
}

const struct known_place *places_find(const char *path, enum place_subject subject)
{
	for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
		if (places[i].subject == subject && has_names(path, places[i].names))
			return &places[i];
	}
	return NULL;
}

void places_fill_filter(struct name_filter *filter)
{
	filter->is_used = true;
	for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
		const char *last = basename(places[i].names);
		const uint32_t bit = name_filter_bit(&last, strchr(last, '\0'));

		if (places[i].subject == PLACE_CREDENTIALS)
			filter->bits[bit / 8] |= (uint8_t)(1 << bit % 8);
	}
}
