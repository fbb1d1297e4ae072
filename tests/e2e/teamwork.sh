#!/bin/sh
# What a person does in a repository, on the host or in a sandbox; see test_property_teamwork.py.
# Nothing here removes a line from the work, so a line that is gone has been lost.

# Sets `file` to one of the project's files.
pick() {
	wanted=$1
	set --
	for file in *.txt dir/*.txt; do
		[ -f "$file" ] && set -- "$@" "$file"
	done
	[ $# -gt 0 ] || return 1
	shift $((wanted % $#))
	file=$1
}

replace() { pick "$1" && sed -i "/^slot $2 /a $3" "$file"; }
rewrite() { pick "$1" && text=$(sed "/^slot $2 /a $3" "$file") && echo "$text" >"$file"; }
append() { pick "$1" && echo "$3" >>"$file"; }
create() { echo "$3" >>"new$2.txt"; }
open_only() { pick "$1" && : <>"$file"; }
rename() { pick "$1" && mkdir -p dir && mv "$file" "$2"; }

staged() { git diff --cached --no-renames -U0; }
around() { staged && echo '<then>' && { "$@" || true; } && staged; }
stage() { pick "$1" && around git add "$file"; }
stage_all() { around git add -A; }
stage_rename() { pick "$1" && mkdir -p dir && around git mv "$file" "$2"; }
commit() { git commit -qm "$1" && git diff-tree -p --no-renames -U0 HEAD; }

# Keeps the lines of both sides.
resolve() {
	for file in *.txt dir/*.txt; do
		if grep -qs '^<<<<<<<' "$file"; then
			sed -i '/^<<<<<<</d; /^=======/d; /^>>>>>>>/d' "$file"
		fi
	done
	unmerged=$(git diff --name-only --diff-filter=U)
	# shellcheck disable=SC2086 # The names have no spaces.
	[ -z "$unmerged" ] || around git add -A $unmerged
	! git rev-parse -q --verify MERGE_HEAD >/dev/null || git commit -qm resolved
}

switch() { git switch -q "$1"; }
pull() { git pull -q --no-rebase --no-edit "$1" main || resolve; }

files() { grep -rh '^word' --exclude-dir=.git .; }
committed() {
	git stash list --format=%H | git log --all --stdin --format= -m -p -U0 | sed -n 's/^+word/word/p'
}
everything() {
	files
	git grep -h --cached '^word'
	committed
}
repeats() {
	for file in *.txt dir/*.txt; do
		grep -s '^word' "$file" | sort | uniq -d
	done
}

# With one file under two new names, either may be taken for the renamed one.
has_copies() { git grep '^slot 0 ' "$@" | cut -d: -f1,3 | sort | uniq -d | grep -q .; }

# Prints each merge of cordon's whose tree is not the one that Git makes.
odd_merges() {
	git log --all --merges --grep "^Merge the sandbox" --format='%H %T %P' |
		while read -r id tree parents; do
			# shellcheck disable=SC2086 # These are two ids.
			if own=$(git merge-tree --write-tree $parents) && [ "$own" != "$tree" ] &&
				! has_copies $parents; then
				echo "$id"
			fi
		done
}

state() {
	git symbolic-ref HEAD
	git for-each-ref
	git ls-files --stage
	grep -r '' --exclude-dir=.git . | sort -s -t: -k1,1
}
