name: Check the notes

on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - id: cache
        uses: actions/cache@v4
        with:
          path: ~/.cairn-bin
          # Change the number to install a newer Cairn.
          key: cairn-1-${{ vars.CAIRN_SOURCE }}
      - name: Install Cairn
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          CAIRN_SOURCE: ${{ vars.CAIRN_SOURCE }}
        run: |
          : "${CAIRN_SOURCE:?set this repository variable to the git URL of Cairn}"
          if ! command -v cargo; then
            curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --profile minimal
            PATH="$HOME/.cargo/bin:$PATH"
          fi
          cargo install --locked --git "$CAIRN_SOURCE" --root ~/.cairn-bin cairn
      - name: Check
        env:
          BASE: ${{ github.base_ref }}
        run: ~/.cairn-bin/bin/cairn check --base "$BASE" --format github
