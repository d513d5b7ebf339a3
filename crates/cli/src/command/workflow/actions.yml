name: Check the notes

on: pull_request

permissions:
  contents: read

jobs:
  check:
    # On Gitea and Forgejo, use a label of your own runner. It needs git and curl.
    runs-on: ubuntu-latest
    env:
      GIT_DEFAULT_REF_FORMAT: files
    steps:
      - uses: actions/checkout@CHECKOUT
      - name: Install Cairn
        env:
          CAIRN_SOURCE: ${{ vars.CAIRN_SOURCE }}
          CAIRN_ARCHIVE: ${{ vars.CAIRN_ARCHIVE }}
        run: |
          INSTALL
      - name: Check
        env:
          BASE: ${{ github.base_ref }}
        run: ~/.cairn-bin/bin/cairn check --base "$BASE" --format github
