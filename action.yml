name: mcp-spar check
description: Checks that an MCP server works in each agent host, and breaks no caller of its last release.

inputs:
  args:
    description: Options of `mcp-spar check`, as a shell would split them. The rest come from the project file.
    default: ""
  working-directory:
    description: The folder of the server's project.
    default: "."
  artifact:
    description: The name under which the report is uploaded. Empty uploads nothing.
    default: mcp-spar-check

runs:
  using: composite
  steps:
    # PATH stays as it is, so the server still starts with the job's own Python and Node.
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/mcp-spar"
        "$RUNNER_TEMP/mcp-spar/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
        pins=$(MCP_SPAR_CACHE="$RUNNER_TEMP/no-clients" "$RUNNER_TEMP/mcp-spar/bin/mcp-spar" clients | cksum | tr -d ' ')
        echo "pins=$pins" >> "$GITHUB_OUTPUT"
    - uses: actions/cache@v5
      with:
        path: ${{ runner.temp }}/mcp-spar-cache/clients
        key: mcp-spar-${{ runner.os }}-${{ runner.arch }}-${{ steps.install.outputs.pins }}
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGS: ${{ inputs.args }}
        MCP_SPAR_CACHE: ${{ runner.temp }}/mcp-spar-cache
      run: |
        report="$RUNNER_TEMP/mcp-spar-report"
        # xargs splits the words as a shell does, and runs nothing that is in them.
        words=()
        while IFS= read -r word; do [ -z "$word" ] || words+=("$word"); done < <(xargs printf '%s\n' <<< "$ARGS")
        status=0
        "$RUNNER_TEMP/mcp-spar/bin/mcp-spar" check --out "$report" "${words[@]}" || status=$?
        if [ -f "$report/check.md" ]; then cat "$report/check.md" >> "$GITHUB_STEP_SUMMARY"; fi
        exit "$status"
    - if: ${{ !cancelled() && inputs.artifact != '' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/mcp-spar-report
        if-no-files-found: ignore
