name: upload-artifact
description: Stands in for actions/upload-artifact, which lies on GitHub. It copies to $STORE.
inputs:
  path: {description: One directory a line.}
runs:
  using: node24
  main: upload.mjs
