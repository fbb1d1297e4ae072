# shellcheck shell=bash
# Completion for cordon. The tables are generated from its --help.

# Sets `first` and `rest`, the kinds of the operands, and `options`.
_cordon_describe() {
	local commands
	# @COMMANDS@
	case $1 in
	# @CASES@
	help) first=$commands rest=none ;;
	'') first=$commands,help rest=none options=([--help]=flag [--version]=flag) ;;
	*) first=none rest=none ;;
	esac
}

# Prints the candidates of one kind.
_cordon_list() {
	local cordon=${COMP_WORDS[0]/#\~\//$HOME/}
	case $1 in
	none) ;;
	file) compgen -f -- "$2" ;;
	directory) compgen -d -- "$2" ;;
	command) compgen -c -- "$2" ;;
	user) compgen -u ;;
	variable) compgen -e ;;
	sandbox) "$cordon" ls | awk 'NR > 1 { print $1 }' ;;
	running) "$cordon" ls | awk '$2 == "running" { print $1 }' ;;
	home) "$cordon" ls --homes | awk 'NR > 1 { print $1 }' ;;
	*) printf '%s\n' "${1//,/$'\n'}" ;;
	esac 2>/dev/null
}

_cordon_offer() {
	local candidate
	[[ $1 == file || $1 == directory ]] && compopt -o filenames
	while IFS= read -r candidate; do
		[[ $candidate == "$2"* || $1 == file || $1 == directory ]] && COMPREPLY+=("$candidate")
	done < <(_cordon_list "$1" "$2")
}

# The sandboxed command starts at word $1. Only bash-completion knows its arguments.
_cordon_delegate() {
	if declare -F _command_offset >/dev/null; then
		_command_offset "$1"
	else
		compopt -o default
	fi
}

_cordon() {
	local current=$2 first rest word i pending='' ended='' glued=''
	local -A options=()
	COMPREPLY=()

	_cordon_describe "$( ((COMP_CWORD > 1)) && echo "${COMP_WORDS[1]}")"
	for ((i = 2; i < COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		# bash splits `--publish=80:8000` at each of these, and it is still one value.
		if [[ $word =~ ^[=:@]+$ ]]; then
			glued=yes
		elif [[ $pending || $glued ]]; then
			pending='' glued=''
		elif [[ ! $ended && $word == -- ]]; then
			ended=yes
			[[ $rest == command ]] && first=$rest
		elif [[ ! $ended && $word == -* ]]; then
			pending=${options[$word]:-flag}
			pending=${pending#flag}
		elif [[ $first == command ]]; then
			_cordon_delegate "$i"
			return
		else
			first=$rest
		fi
	done

	if [[ $pending ]]; then
		_cordon_offer "$pending" "$current"
	elif [[ $glued || ${COMP_WORDS[COMP_CWORD]} == [=:] ]]; then
		compopt -o default
	elif [[ ! $ended && $current == -* ]]; then
		_cordon_offer "$(printf '%s,' "${!options[@]}")" "$current"
	else
		_cordon_offer "$first" "$current"
	fi
}

complete -F _cordon cordon
