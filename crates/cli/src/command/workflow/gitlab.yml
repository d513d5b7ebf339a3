check the notes:
  image: buildpack-deps:scm
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEFAULT_REF_FORMAT: files
  script:
    - |
      INSTALL
    - ~/.cairn-bin/bin/cairn check --base "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
