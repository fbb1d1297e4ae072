# shellcheck shell=bash
# What the scripts of this folder share. Each runs at the top of the repository.

export LC_ALL=C
umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
	echo "$0: $*" >&2
	exit 1
}

# Writes a tar of $work/$1 that depends only on names, contents and SOURCE_DATE_EPOCH.
reproducible_tar() {
	tar --create --directory="$work" --format=gnu --sort=name --mtime="@$SOURCE_DATE_EPOCH" \
		--owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX,a-s --hard-dereference "$1"
}
