name: cache
description: Stands in for actions/cache, which lies on GitHub. It keeps one file for each key in $STORE.
inputs:
  path: {description: One file.}
  key: {description: Its key.}
runs:
  using: node24
  main: restore.mjs
  post: save.mjs
  post-if: success()
