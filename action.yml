name: cordon
description: Run a step in a sandbox that the job's other cordon steps share.

inputs:
  run:
    description: The script, for `bash -e -o pipefail` inside the sandbox.
    required: true
  allow-net:
    description: Rules for --allow-net, separated by spaces or lines.
  export:
    description: One GLOB:DIR a line, to copy out when the step ends.
  policy:
    description: The text of a policy file, for every other option.
  working-directory:
    description: The project.
    default: .
  program:
    description: An installed cordon to use. By default the job's first step builds this version.

outputs:
  evidence:
    description: The directory that holds the job's audit log and the latest report.
    value: ${{ steps.cordon.outputs.evidence }}

runs:
  using: composite
  steps:
    # Inputs travel as variables, so no shell outside the sandbox parses them. With exec, the
    # signal of a cancelled job reaches cordon.
    - id: cordon
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_RUN: ${{ inputs.run }}
        INPUT_ALLOW_NET: ${{ inputs.allow-net }}
        INPUT_EXPORT: ${{ inputs.export }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_PROGRAM: ${{ inputs.program }}
      run: exec "$GITHUB_ACTION_PATH/packaging/github/step"
