check the notes:
  image: rust:latest
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  cache:
    # Change the number to install a newer Cairn.
    key: cairn-1
    paths: [.cairn-bin]
  script:
    - test -x .cairn-bin/bin/cairn || cargo install --locked --git "${CAIRN_SOURCE:?set this variable to the git URL of Cairn}" --root .cairn-bin cairn
    - .cairn-bin/bin/cairn check --base "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
