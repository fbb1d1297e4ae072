name: cordon
description: Run a step in a sandbox that the job's other cordon steps share.

inputs:
  run:
    description: The script, for `bash -e -o pipefail` inside the sandbox.
    required: true
  allow-net:
    description: Rules for --allow-net, separated by spaces or lines.
  env:
    description: The names of the variables to pass in, separated by spaces or lines.
  export:
    description: One GLOB:DIR a line, to copy out when the step ends.
  cache:
    description: One path in the sandbox a line, to unpack from cache-file first and pack into it last.
  cache-file:
    description: The archive of those paths. By default it is cordon-cache.tar in RUNNER_TEMP.
  detach:
    description: If true, the script is a service, and later steps run beside it.
    default: "false"
  policy:
    description: The text of a policy file, for every other option.
  working-directory:
    description: The project.
    default: .
  archive:
    description: An archive from `make dist`, for the job's first step to unpack in place of a build.
  program:
    description: An installed cordon to use. By default the job's first step builds this version.

# What the script writes to $GITHUB_OUTPUT becomes further outputs.
outputs:
  evidence:
    description: The directory that holds the job's audit log and its report.

# A composite action could have no outputs but those that it declares.
runs:
  using: node24
  main: packaging/github/main.mjs
  post: packaging/github/post.mjs
