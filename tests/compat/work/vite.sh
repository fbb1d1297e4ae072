#!/usr/bin/env bash
# npm installs Vite from a cache, and Vite builds a page. With `serve`, its dev server runs until
# standard input ends.
set -euo pipefail

echo '<script type="module" src="/main.js"></script>' >index.html
echo 'document.title = "first"' >main.js

npm ci --offline --cache npm-cache --no-audit --no-fund >&2
if [[ ${1-} == serve ]]; then
	node_modules/.bin/vite --host 127.0.0.1 --port 5173 --strictPort >&2 &
	trap 'kill $!' EXIT
	while read -r title; do
		echo "document.title = \"$title\"" >main.js
	done
else
	npx --offline vite build >&2
	grep -oh 'document.title=.*' dist/assets/*.js
fi
