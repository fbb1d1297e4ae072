#compdef cordon
# The tables are generated from cordon's --help.

_cordon_names() {
	local -a names expl
	names=(${(f)"$(${(Q)~cordon} ls "${@:3}" 2>/dev/null | awk "$2 { print \$1 }")"})
	_wanted names expl $1 compadd -a names
}

_cordon_offer() {
	case $1 in
	none) return 1 ;;
	file) _files ;;
	directory) _files -/ ;;
	command) _command_names -e ;;
	user) _users ;;
	variable) _parameters -g '*export*' ;;
	sandbox) _cordon_names sandbox 'NR > 1' ;;
	running) _cordon_names 'running sandbox' '$2 == "running"' ;;
	home) _cordon_names home 'NR > 1' --homes ;;
	*) compadd -- ${(s:,:)1} ;;
	esac
}

# The sandboxed command follows the first $1 words.
_cordon_delegate() {
	shift $1 words
	((CURRENT -= $1))
	_normal
}

_cordon() {
	local cordon=$words[1] dashes=$words[(i)--]
	local -a specs subcommands=(
		# @COMMANDS@
	)

	if ((CURRENT == 2)) && [[ $PREFIX == -* ]]; then
		compadd -- --help --version
		return
	elif ((CURRENT == 2)) || [[ $CURRENT == 3 && $words[2] == help ]]; then
		((CURRENT == 2)) && subcommands+=('help:describe a command')
		_describe command subcommands
		return
	fi

	case $words[2] in
	# @CASES@
	*) return 1 ;;
	esac
	# After `--` comes the command, even where a sandbox's name was left out.
	if ((dashes < CURRENT)) && [[ $specs[-1] == *_cordon_delegate* ]]; then
		_cordon_delegate $dashes
		return
	fi
	shift words
	((CURRENT--))
	_arguments -s -S : $specs
}

_cordon "$@"
