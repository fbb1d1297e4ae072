#!/usr/bin/env bash
# vim and job control in tmux.
set -euo pipefail

export TMUX_TMPDIR=$PWD SHELL=/bin/bash

await() {
	for _ in {1..300}; do
		tmux capture-pane -p | grep -q "$1" && return
		sleep 0.1
	done
	tmux capture-pane -p >&2
	return 1
}

echo first >file
trap 'tmux kill-server' EXIT
tmux new-session -d -x 80 -y 24 'bash --norc'
tmux send-keys 'vim -u NONE -N file' Enter
await '^first'
tmux display-message -p '#{pane_current_command} #{b:pane_current_path}'
tmux send-keys C-z
await Stopped
tmux send-keys fg Enter
await '^first'
tmux send-keys osecond Escape ':wq' Enter
await Stopped
tmux send-keys 'stty size' Enter
await '^24 80'
cat file
