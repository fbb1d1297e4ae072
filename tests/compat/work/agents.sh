#!/usr/bin/env bash
# ssh-agent and gpg, which make themselves non-dumpable and listen on Unix sockets.
set -euo pipefail

echo message >file
ssh-keygen -q -t ed25519 -N '' -C test -f key
ssh-agent sh -ec 'ssh-add -q key; rm key; ssh-keygen -q -Y sign -n test -f key.pub file'
ssh-keygen -Y check-novalidate -n test -s file.sig <file | cut -d' ' -f1-3

trap 'gpgconf --kill gpg-agent' EXIT
gpg --batch --quiet --passphrase '' --quick-generate-key test@example.invalid future-default
gpg --batch --quiet --sign --encrypt --recipient test@example.invalid file
gpg --batch --quiet --decrypt file.gpg
