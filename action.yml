name: evalsvc
description: Measures a pull request against its base, fails on a loss, and keeps one comment up to date.
inputs:
  url:
    description: The address of the service, from a variable of the repository.
    required: true
  token:
    description: A member's token, from a secret.
    required: true
  working-directory:
    description: The folder that holds evalsvc.toml.
    default: .
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false # The agent keeps the job's own Python.
    - name: Install the client
      shell: bash
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/evalsvc"
        "$RUNNER_TEMP/evalsvc/bin/pip" install --quiet "$GITHUB_ACTION_PATH/client"
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
    - name: Try
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # On any other commit, the first parent would not be the base, and only a part of the change would be measured.
      # With `exec`, the signal of a cancelled job reaches `try`, which then sends its results.
      run: |
        : > "$RUNNER_TEMP/evalsvc.md"
        if [[ $GITHUB_EVENT_NAME != pull_request || $(git rev-parse HEAD) != "$GITHUB_SHA" ]]; then
          echo "::error::evalsvc needs the event pull_request, and its merge commit checked out. Leave out checkout's ref."
          exit 2
        fi
        exec "$RUNNER_TEMP/evalsvc/bin/evalsvc" try --base 'HEAD^1' --label "$GITHUB_HEAD_REF" --markdown \
          --metadata "pull_request=$PULL_REQUEST" --metadata "head=$HEAD" \
          --work-dir "$RUNNER_TEMP/evalsvc-work" > "$RUNNER_TEMP/evalsvc.md"
      env:
        CI: "true"
        EVALSVC_URL: ${{ inputs.url }}
        EVALSVC_TOKEN: ${{ inputs.token }}
        PULL_REQUEST: ${{ github.event.pull_request.html_url }}
        HEAD: ${{ github.event.pull_request.head.sha }}
    - name: Comment
      if: ${{ !cancelled() }}
      shell: bash
      run: |
        "$RUNNER_TEMP/evalsvc/bin/python" -I "$GITHUB_ACTION_PATH/action/comment.py" "$RUNNER_TEMP/evalsvc.md"
      env:
        GITHUB_TOKEN: ${{ github.token }}
        NUMBER: ${{ github.event.pull_request.number }}
        FOLDER: ${{ inputs.working-directory }}
