# Checks each push and pull request, and shows the findings in GitHub's code scanning.
# Set the variable CRASHLAB_SOURCE to what pip installs crashlab from: git+https://HOST/OWNER/crashlab@COMMIT
name: crashlab check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    permissions:
      actions: read # The upload needs it in a private repository.
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # Use the app's own Python or a newer one: an older one cannot parse newer syntax.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install "$SOURCE"
        env:
          SOURCE: ${{ vars.CRASHLAB_SOURCE }}
      - run: crashlab check --fail-on never -o crashlab.sarif
      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: crashlab.sarif
          category: crashlab
      - run: crashlab check
